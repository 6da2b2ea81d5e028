"""Recognising a dataset by its files."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from terradiff.datasets.dataset import Dataset
from terradiff.datasets.folders import PairFolders, child, children, find_pair_folders
from terradiff.datasets.labels.captions import References, holds_captions, list_references
from terradiff.datasets.manifest import read_manifest
from terradiff.datasets.names import file_name, in_split_order, is_usual_split, pair_key, split_name
from terradiff.datasets.splits import Split
from terradiff.errors import DatasetError
from terradiff.tabular.tables import TABLE_SUFFIXES
from terradiff.tabular.text import read_text, suffix_of

WHOLE = "all"
"""The one split of a dataset that has none of its own."""

_OFFICIAL_CAPTIONS = ("levircccaptions.json", "whucccaptions.json", "second-cc-aug.json")

_Members = dict[str, tuple[PairFolders, dict[str, str]]]
"""For each split, its folders and the names of its pairs by `pair_key`."""


def open_dataset(root: Path) -> Dataset:
    """List a dataset's files and read its captions. No image is opened."""
    base = child(root, "images") or root
    folders = find_pair_folders(root) or find_pair_folders(base)
    caption_files = _caption_files(root)
    references = [each for path in caption_files for each in list_references(path)]
    members = _divide(folders, root, references) if folders else _split_folders(base)
    members = {name: member for name, member in members.items() if member[1]}
    if not members:
        raise DatasetError(
            root,
            "holds no pairs of images",
            "put the earlier images in A/ and the later ones in B/ under the same names, "
            "either here or in <split>/ or images/<split>/; "
            "or, for one date, put image/ beside buildings/ or roads/",
        )
    manifest = read_manifest(root)
    splits = {
        name: replace(_split(name, members, references, root), unchanged=manifest.unchanged)
        for name in in_split_order(members)
    }
    return Dataset(root, _layout(caption_files, splits), splits, manifest)


def _layout(caption_files: list[Path], splits: dict[str, Split]) -> str:
    names = {path.name.lower() for path in caption_files}
    if "levircccaptions.json" in names:
        return "LEVIR-MCI" if any(each.folders.masks for each in splits.values()) else "LEVIR-CC"
    if all(each.folders.before == each.folders.after for each in splits.values()):
        return "footprints"
    if "second-cc-aug.json" in names:
        return "SECOND-CC"
    return "WHU-CDC" if "whucccaptions.json" in names else "folders"


def _caption_files(folder: Path) -> list[Path]:
    """The official file; else those with "caption" in their name; else tables that hold some."""
    if official := child(folder, *_OFFICIAL_CAPTIONS):
        return [official]
    tables = [path for path in children(folder) if suffix_of(path) in TABLE_SUFFIXES]
    documents = [path for path in children(folder) if path.suffix.lower() == ".json"]
    named = [path for path in tables + documents if "caption" in path.name.lower()]
    return named or [path for path in tables if holds_captions(path)]


def _split_folders(base: Path) -> _Members:
    found = {path.name: find_pair_folders(path) for path in children(base) if path.is_dir()}
    return {split_name(name): (each, each.names()) for name, each in found.items() if each}


def _divide(folders: PairFolders, root: Path, references: list[References]) -> _Members:
    """The splits of one set of folders: by ``list/<split>.txt``, or by the captions' own."""
    lists = child(root, "list")
    if lists and (files := [path for path in children(lists) if path.suffix.lower() == ".txt"]):
        return {split_name(path.stem): (folders, _listed_names(path)) for path in files}
    folder_name = root.resolve().name
    default = split_name(folder_name) if is_usual_split(folder_name) else WHOLE
    splits_of = defaultdict(set)
    for each in references:
        splits_of[pair_key(each.name)].add(each.split or default)
    names: dict[str, dict[str, str]] = defaultdict(dict)
    for key, name in folders.names().items():
        for split in splits_of.get(key, {default}):
            names[split][key] = name
    return {split: (folders, own) for split, own in names.items()}


def _listed_names(path: Path) -> dict[str, str]:
    return {
        pair_key(line): file_name(line) for line in read_text(path).splitlines() if line.strip()
    }


def _split(name: str, members: _Members, shared: list[References], root: Path) -> Split:
    folders, names = members[name]
    own_files = _caption_files(folders.parent) if folders.parent != root else []
    own = [each for path in own_files for each in list_references(path)]
    elsewhere = {key for _, others in members.values() for key in others} - names.keys()
    references = {}
    for each in shared + own:
        key = pair_key(each.name)
        if each.split == name or (each.split is None and key not in elsewhere):
            references[key] = each
    return Split(folders, names, references)
