"""Spring Boot jars and wars, whose classes and libraries a JVM finds only once unpacked."""

import hashlib
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from ..._errors import BridgeError, BridgeValueError
from .. import cache
from . import jars


def expand(entry: Path) -> list[Path]:
    """Returns the entry, and then any classes and libraries in it, in its launcher's order."""
    nest = jars.summary(entry).nest
    if nest is None:
        return [entry]
    if entry.is_dir():
        index = entry / nest / "classpath.idx"
        names = sorted(jar.relative_to(entry).as_posix() for jar in entry.glob(f"{nest}/*/*"))
        libraries = _libraries(nest, names, index.read_bytes() if index.exists() else b"")
        return [entry, *((entry / name).resolve() for name in [f"{nest}/classes", *libraries])]
    try:
        with zipfile.ZipFile(entry) as archive:
            return [entry, *_unpack(archive, nest, entry.stem)]
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise BridgeValueError(
            f"The classpath entry {entry} is damaged: {error}. Build or download it again."
        ) from error
    except OSError as error:
        raise BridgeError(
            f"{entry} keeps its classes under {nest}, and unpacking them into {cache.folder()} "
            f"failed: {error}. Set XDG_CACHE_HOME to a folder that has room and can be written, or "
            "unzip the file and pass that folder."
        ) from error


def _libraries(nest: str, names: list[str], index: bytes) -> list[str]:
    listed = re.findall(r'^- "(.+)"', index.decode(errors="replace"), re.M)
    found = [name for name in names if re.fullmatch(rf"{nest}/lib(-provided)?/[^/]+\.jar", name)]
    return sorted(found, key=lambda name: listed.index(name) if name in listed else len(listed))


def _unpack(archive: zipfile.ZipFile, nest: str, stem: str) -> list[Path]:
    """Each part's folder is named for its contents, so builds of one project share libraries."""
    names, index = archive.namelist(), f"{nest}/classpath.idx"
    prefix = f"{nest}/classes/"
    own = {name.removeprefix(prefix): name for name in names if name.startswith(prefix)}
    own.pop("", None)
    if jars.MANIFEST in names:
        own[jars.MANIFEST] = jars.MANIFEST  # It gives the packages their version.
    classes = _place(archive, list(own.values())) / f"{stem}-classes.jar"
    libraries = {
        _place(archive, [name]) / name.rpartition("/")[2]: name
        for name in _libraries(nest, names, archive.read(index) if index in names else b"")
    }
    parts = [classes, *libraries]
    if all(part.exists() for part in parts):
        return parts
    with cache.turn(classes.parent.parent):
        if not classes.exists():
            with cache.writing(classes) as partial, zipfile.ZipFile(partial, "w") as jar:
                for inner, name in own.items():
                    jar.writestr(inner, archive.read(name))
        for library, name in libraries.items():
            if not library.exists():
                with cache.writing(library) as partial, partial.open("wb") as file:
                    shutil.copyfileobj(archive.open(name), file)
    return parts


def _place(archive: zipfile.ZipFile, names: list[str]) -> Path:
    listing = [(one.filename, one.CRC, one.file_size) for one in map(archive.getinfo, names)]
    digest = hashlib.sha256(repr(listing).encode()).hexdigest()[:24]
    return cache.folder().resolve() / "unpacked" / digest
