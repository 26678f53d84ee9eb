"""Writes a changed site file back to where it came from."""

from pathlib import Path

from crawler.config.catalog import SiteFile
from crawler.export.whole_files import WholeFiles
from crawler.runs import site_files
from crawler.store import Store


def save_site_file(file: SiteFile, store: Store, sites_folder: str | Path) -> str:
    """Says where it went. A bundled file is copied to the sites folder, where it is found first."""
    if file.folder is None:
        site_files.put(store, file.name, file.text)
        return f"{file.name} to the store"
    path = Path(file.label)
    if Path(__file__).resolve().parents[1] in path.resolve().parents:
        path = Path(sites_folder, path.name)
    with WholeFiles() as files, files.open(path) as target:
        target.write(file.text.encode())
    return str(path)
