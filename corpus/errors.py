"""The name under which an earlier release documented `TablelinkError`."""

from tablelink.common.errors import TablelinkError

__all__ = ["TablelinkError"]
