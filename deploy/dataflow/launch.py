"""The Flex Template's entry point. A template passes everything as --NAME=VALUE."""

import argparse
import sys

from tablelink.pipeline.cli import main


def link_arguments(argv: list[str]) -> list[str]:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--inputs", required=True)
    parser.add_argument("--lists", choices=("true", "false"))
    parser.add_argument("--max_rejects")
    # The launcher may add this, and Beam's Python SDK has no such option.
    parser.add_argument("--pipeline_location")
    args, others = parser.parse_known_args(argv)
    lists = ["--lists"] if args.lists == "true" else []
    max_rejects = [f"--max-rejects={args.max_rejects}"] if args.max_rejects else []
    inputs = args.inputs.split(",")
    return ["link", *inputs, "--sdk_location=container", *lists, *max_rejects, *others]


if __name__ == "__main__":
    sys.exit(main(link_arguments(sys.argv[1:])))
