"""acl-codegen cache"""

from argparse import ArgumentParser, Namespace

from .. import cache


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("info", "clear"), nargs="?", default="info")


def run(options: Namespace) -> None:
    entries = cache.entries()
    contents = f"{len(entries)} entries, {sum(entries.values()) / 2**20:.1f} MiB"
    if options.action == "clear":
        cache.trim(0)
        print(f"removed {contents} from {cache.folder()}")
    else:
        print(f"folder: {cache.folder()} ({cache.SETTING} selects another)")
        print(f"holds:  {contents} of at most {cache.MAX_BYTES >> 20} MiB")
