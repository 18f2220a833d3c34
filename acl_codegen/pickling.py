"""How operators travel: as what built them, so that they compile where they arrive."""

from abc import ABC, abstractmethod
from typing import Any

from .errors import ArgumentError

FORMAT_VERSION = 1


class PickledAsArguments(ABC):
    @abstractmethod
    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The original weights, and the options that do not name this machine's hardware."""

    def __getstate__(self) -> dict[str, Any]:
        arrays, options = self._arguments()
        return {"format": FORMAT_VERSION, "arrays": arrays, "options": options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != FORMAT_VERSION:
            raise ArgumentError(
                f"this operator was saved in format {state['format']}: upgrade acl_codegen"
            )
        self.__init__(*state["arrays"], **state["options"])  # type: ignore[misc]
