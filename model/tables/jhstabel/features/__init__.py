"""The pruner's features. None belongs to an entity, a type or a KB, so one model serves any KB."""
