"""The folder of a shared copy. It is sent whole, so it may hold nothing but what `export` wrote."""

from pathlib import Path

from aortaknn._base.errors import InputError
from aortaknn._base.storage import PARTIAL, StrPath, plain, real, unlimited
from aortaknn.io.names import listing
from aortaknn.results.claims import Custody, claims_on
from aortaknn.results.outputs import Outputs
from aortaknn.results.records import Receipt, load

_OF_FILE_BROWSERS = (".DS_Store", "Thumbs.db", "desktop.ini")


class Destination:
    def __init__(self, root: StrPath, results: Path) -> None:
        self.outputs = Outputs(unlimited(root))
        self._custody = Custody(self.outputs, displaces=False)
        if Path(real(root)).is_relative_to(results) or results.is_relative_to(real(root)):
            raise InputError(f"The copy {root} must lie apart from the results. Name a folder beside them.")
        if self.outputs.root.is_file():
            raise InputError(f"{root} is a file. Name a folder.")
        self._refuse_others()

    def replace_with(self, staged: Path) -> None:
        """Whatever an earlier export wrote and this one has not is deleted: it may be of one who withdrew."""
        self._refuse_others()
        path, new = self.outputs.copy_receipt, claims_on(staged, sorted(staged.rglob("*")))
        for file in self._files():
            if self.outputs.relative(file) not in new:
                file.unlink()
        earlier = {name: claim for name, claim in self._receipt().files.items() if name in new}
        self._custody.move_in(staged, earlier, new, lambda both: Receipt(both).save(path))
        Receipt(new).save(path)

    def _receipt(self) -> Receipt:
        return load(self.outputs.copy_receipt, Receipt) or Receipt()

    def _files(self) -> list[Path]:
        paths = (path for path in sorted(self.outputs.root.rglob("*")) if path.is_symlink() or path.is_file())
        return [path for path in paths if path != self.outputs.copy_receipt]

    def _refuse_others(self) -> None:
        claims = self._receipt().files
        others = [
            self.outputs.relative(path)
            for path in self._files()
            if not (path.name.startswith(PARTIAL) or path.name in _OF_FILE_BROWSERS)
            and self._custody.is_users(path, claims)
        ]
        if others:
            raise InputError(
                f"{plain(self.outputs.root)} holds files that `export` did not write, or that were changed "
                f"since: {listing(others, str)}. "
                "They would be sent with the copy. Move them, or name a new folder."
            )
