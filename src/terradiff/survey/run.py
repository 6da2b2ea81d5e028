"""A comparison from top to bottom. A pair is a timeline of one period."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from pathlib import Path

from terradiff.errors import ImageError, SettingsError
from terradiff.formats.assessment import read_assessment
from terradiff.formats.folder import OutputFolder, open_output
from terradiff.formats.outcomes import with_outcomes
from terradiff.formats.writer import file_names, write_result
from terradiff.imagery.dates import dates_of
from terradiff.imagery.doubts import notices_of
from terradiff.imagery.scene import Scene
from terradiff.inference.card import ModelCard
from terradiff.inference.model import Model
from terradiff.language.claims import building_labels
from terradiff.notices import Notice, warn_of
from terradiff.options import Options, flag_name
from terradiff.parcels.permits import Permits
from terradiff.parcels.zones import tally_zones, with_observed, zones_of
from terradiff.render.overview import panel_side
from terradiff.result.account import map_words
from terradiff.result.band import PackedBand
from terradiff.result.features import tally_sites
from terradiff.result.provenance import GridRecord, InputRecord, ModelRecord, Provenance
from terradiff.result.result import Result
from terradiff.sequences import Mapper
from terradiff.storage.documents import Document
from terradiff.survey.changes import assemble_mask, changes_of
from terradiff.survey.footprints.layer import footprints_of, with_footprints
from terradiff.survey.glimpses import pieced_together
from terradiff.survey.objects.stitch import stitch
from terradiff.survey.resuming import scan_windows
from terradiff.survey.roads import require_roads, take_roads
from terradiff.survey.scan import Scan, Scanner, sampling_of
from terradiff.survey.sight import hidden_notices
from terradiff.survey.sites import group_objects, sites_of, told_by_map
from terradiff.survey.timeline import join_periods
from terradiff.survey.vector_files import read_vector_files
from terradiff.survey.windows import plan_windows
from terradiff.survey.workers.start import start_workers
from terradiff.version import __version__


def survey(model: Model, scene: Scene, options: Options, own_words: bool = False) -> Result:
    """Map and describe an open scene. With ``options.out``, write the result there.

    Bad input is refused before anything is written. Work that an earlier run of the same
    comparison finished in that folder is not done again. With ``own_words``, the decoder's
    captions stay even where the map contradicts them.
    """
    grid, card, progress = scene.grid, model.card, options.progress
    scanner = Scanner(model, scene, options)
    if options.roads:
        require_roads(card)

    progress("Checking the images", 0, 1)
    dates = dates_of(scene, options)
    polygons, notices = read_vector_files(options, grid)
    hashes = {name: each.sha256() for name, each in polygons.items()}
    zones, permits = zones_of(polygons.pop("zones", None), options, grid, dates)
    provenance = _provenance(model, scene, options, dates, hashes, notices, permits)
    layer = polygons.get("footprints")
    footprints = footprints_of(layer, options) if layer else []
    if layer and layer.own_crs and scene.is_one_image:
        wkt, fields = layer.own_crs.to_wkt(version="WKT2"), list(footprints[0].kept)
        provenance = provenance.model_copy(
            update={"footprint_crs_wkt": wkt, "footprint_fields": fields}
        )
    progress("Checking the images", 1, 1)
    warn_of(provenance.notices)

    windows = plan_windows(grid.shape, card)
    with ExitStack() as stack:
        workers = stack.enter_context(closing(start_workers(scanner, windows)))
        folder = None
        if options.out is not None:
            names = file_names(provenance, grid, bool(zones), options.geojson, options.csv)
            output = open_output(Path(options.out), provenance, names, scene, options.overwrite)
            folder = stack.enter_context(output)

        scans = scan_windows(workers, windows, scanner, folder)
        provenance = _with_unseen_ground(provenance, scene, scans)
        if glimpses := [scan.glimpse for scan in scans[0] if scan.glimpse]:
            scene.whole_preview = pieced_together(glimpses, scene.preview_shape)
        periods = [_interpret(own, scanner, provenance, own_words, workers.map) for own in scans]
        result = join_periods(periods, scans)
        if layer:
            sightings = (each for scan in scans[0] for each in scan.sightings)
            result = with_footprints(result, layer, footprints, sightings)
        _require_unchanged(scene, folder)

        zones = with_observed(zones, result.mask_band, grid)
        tallied, changes = tally_zones(
            zones, result.changes, result.classes, options.units, provenance.is_inventory
        )
        images = zip(provenance.images, scene.sources, strict=True)
        result = replace(
            result,
            changes=changes,
            zones=tallied,
            images={name: source.image for name, source in images},
            preview=scene.preview(panel_side(grid.shape)),
        )
        if folder is None:
            return result
        result = with_outcomes(result, folder.path)
        result = replace(result, assessment=read_assessment(folder.path, result))
        return replace(result, files=write_result(result, scene, folder, progress, workers.map))


def require_possible(card: ModelCard, images: int, options: Options) -> None:
    """Refuse what cannot be done with so many images."""
    for name in ("footprint_id", "footprint_layer"):
        if getattr(options, name) and not options.footprints:
            raise SettingsError(flag_name(name), "has no use without footprints", "leave it out")
    if images > 1:
        return
    if "building" not in card.cover or not building_labels(card.classes):
        raise SettingsError("--model", f"{card.name} cannot map one image", "leave it out")
    if options.roads:
        raise SettingsError("--roads", "needs two images", "leave it out")
    if options.permits and not options.footprints:
        raise SettingsError("--permits", "one image cannot show what is new", "use compare")


def _interpret(
    scans: Sequence[Scan], scanner: Scanner, provenance: Provenance, own_words: bool, mapper: Mapper
) -> Result:
    """From the windows of one period to whole objects, their sites and those sites' captions."""
    scene, card, options = scanner.scene, scanner.model.card, scanner.options
    grid, classes, progress = scene.grid, provenance.model.classes, options.progress

    progress("Joining objects", 0, 1)
    parts = [each for scan in scans for each in scan.fragments]
    segments = stitch(parts, scanner.splitter, scanner.squarer, mapper)
    mapped = scanner.are_mapped(segments)
    segments, specks = list(compress(segments, mapped)), list(compress(segments, ~mapped))
    segments, roads = take_roads(segments, scans, scanner, mapper)
    said = [each for scan in scans for each in scan.descriptions]
    groups = group_objects(segments, said, card, grid, mapper)
    mask = assemble_mask(scans, specks, scene, mapper)
    changes = changes_of(segments, groups, scanner)
    words = partial(map_words, provenance=provenance)
    if not (scanner.describes and own_words):
        groups = told_by_map(groups, changes, words)
    sites = tally_sites(sites_of(groups, grid), changes, classes)
    progress("Joining objects", 1, 1)

    quiet = card.no_change_caption if scanner.describes else words(())
    captions = chain((site.caption for site in sites), (group.caption.text for group in groups))
    observed = sum(scan.observed for scan in scans) / (grid.height * grid.width)
    return Result(
        caption=next(captions, quiet),
        changes=changes,
        sites=sites,
        roads=roads,
        observed_fraction=round(observed, 6),
        grid=grid,
        provenance=provenance,
        mask_band=mask,
        confidence_band=PackedBand(grid.shape, {scan.core: scan.confidence for scan in scans}),
    )


def _provenance(
    model: Model,
    scene: Scene,
    options: Options,
    dates: list[str | None],
    hashes: dict[str, str],
    notices: list[Notice],
    permits: Permits | None,
) -> Provenance:
    """Hashes the images and measures their offset. The rest is about the options' files."""
    card, grid = model.card, scene.grid
    names = "before", *(f"date {number}" for number in range(2, len(scene.sources))), "after"
    settings: Document = options.settings() | {
        "gsd": float(f"{grid.gsd:.6g}"),
        "gsd_assumed": False,
        "steps": int(model.steps_of(sampling_of(options))),
    }
    for name, sha256 in (hashes | ({"permits": permits.sha256} if permits else {})).items():
        settings[name] = {"path": str(Path(getattr(options, name)).absolute()), "sha256": sha256}
    inputs: list[tuple[str | None, str]] = [
        (None if each.path is None else str(each.path), each.sha256) for each in scene.sources
    ]
    if scene.is_one_image:
        layer = settings["footprints"] or {"path": None, "sha256": ""}
        inputs.insert(0, (layer["path"], layer["sha256"]))
    return Provenance(
        is_one_image=scene.is_one_image,
        alignment=scene.alignment,
        notices=[
            *(permits.notices if permits else []),
            *notices_of(scene, options.dates),
            *notices,
        ],
        permits=permits.record if permits else None,
        terradiff_version=__version__,
        inputs={
            name: InputRecord(path=path, sha256=sha256, date=date)
            for name, (path, sha256), date in zip(names, inputs, dates, strict=True)
        },
        model=ModelRecord(
            name=card.name, sha256=model.sha256, classes=list(card.classes), terms=card.terms
        ),
        settings=settings,
        grid=GridRecord.of(grid),
        crs_wkt=grid.wkt,
        fingerprints=dict(zip(names[scene.is_one_image :], scene.fingerprints(), strict=True))
        | {"model": model.fingerprint},
    )


def _with_unseen_ground(
    provenance: Provenance, scene: Scene, scans: Sequence[Sequence[Scan]]
) -> Provenance:
    """With notices on the fill and the hidden ground that the windows met, counted exactly."""
    every = [scan for period in scans for scan in period]
    if any(any(scan.hidden) for scan in every) and not any(scan.observed for scan in every):
        raise ImageError(
            " and ".join(source.name for source in scene.sources),
            "cloud, snow or deep shadow hides all of the ground",
            "give clearer images or, if that is ground, add --no-cloud-mask",
        )
    fill = {notice for scan in every for notice in scan.notices}
    first = sum(scan.hidden[0] for scan in scans[0])
    later = (sum(scan.hidden[1] for scan in period) for period in scans)
    notices = [
        *sorted(fill, key=str),
        *hidden_notices(scene, [first, *later][scene.is_one_image :]),
    ]
    warn_of(notices)
    return provenance.model_copy(update={"notices": [*provenance.notices, *notices]})


def _require_unchanged(scene: Scene, folder: OutputFolder | None) -> None:
    """An input that was replaced on the way may have left windows of both versions."""
    try:
        for source in scene.sources:
            source.require_unchanged()
    except ImageError:
        if folder is not None:
            folder.forget_work()
        raise
