"""fusewise study"""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fusewise.errors import UserError
from fusewise_training.cli.options import FOLDER, on_recordings, seed_option, together

if TYPE_CHECKING:
    from fusewise_training.evaluation.tables import TextTable


rerun_options = together(
    click.option("--data", type=FOLDER, envvar="FUSEWISE_DATA", required=True, help="The datasets' folder."),
    click.option("--download", is_flag=True, help="Fetch the datasets that it lacks from their publishers."),
    click.option("--out", type=FOLDER, default="study", help="For tables, plots and finished work."),
    click.option("--jobs", type=click.IntRange(1), help="Processes; all cores if left out."),
    click.option("--scheduler", help="A Dask scheduler's address, such as tcp://host:8786."),
    seed_option,
)
effort_options = together(
    click.option("--repeats", type=click.IntRange(1, 1000), default=8, help="Of 3-fold validation."),
    click.option("--trees", type=click.IntRange(1), default=20, help="In each forest."),
    click.option("--rows", type=click.IntRange(30), default=1500, help="The most to draw from a set."),
)
form_option = click.option(
    "--form",
    type=click.Choice(["gains", "sffs", "pca"]),
    default="gains",
    help="Predict each architecture's gain, or name the winner after SFFS + T or PCA.",
)


@click.group(context_settings={"show_default": True})
def study() -> None:
    """Rerun the two papers, or add your own data to the meta-dataset.

    An interrupted study resumes where it stopped.
    """


@study.command()
@rerun_options
@effort_options
@click.option("--sources", help="Some of dsa, hapt, utd_mhad, gsad and gfe, with commas between.")
@click.option("--candidates", type=click.IntRange(4), default=12, help="Columns that SFFS may choose from.")
@click.option("--most", type=click.IntRange(3), default=8, help="The most that it may keep for a domain.")
def recommender(sources: str | None, candidates: int, most: int, out: Path, seed: int, **given: Any) -> None:
    """The first paper: predict the best architecture."""
    from fusewise_training.meta.reducers import Search
    from fusewise_training.studies import first
    from fusewise_training.studies.published import Archive
    from fusewise_training.studies.runner import Runner
    from fusewise_training.studies.sets import DOMAIN_OF

    archive = Archive(given["data"], given["download"])
    runner = Runner(out, given["jobs"] or -1, given["scheduler"])
    effort = first.Effort(given["repeats"], given["trees"], given["rows"])
    meta = first.measure(archive, runner, _chosen(sources, DOMAIN_OF), effort, seed)
    meta.save(out / "meta", seed=seed)
    _report(first.study(meta, runner, Search(candidates, most), seed), out / "recommender.md")


@study.command()
@rerun_options
@click.option("--sets", help="Some of the paper's 15 UCR sets, with commas between.")
@click.option("--rows", type=click.IntRange(30), help="The most to draw from a set; all if left out.")
def fusion(sets: str | None, rows: int | None, out: Path, seed: int, **given: Any) -> None:
    """The second paper: does fusion beat the best single classifier?"""
    from fusewise_training.studies import second
    from fusewise_training.studies.published import Archive
    from fusewise_training.studies.runner import Runner

    archive = Archive(given["data"], given["download"])
    runner = Runner(out, given["jobs"] or -1, given["scheduler"])
    _report(second.study(archive, runner, _chosen(sets, second.PUBLISHED), rows, seed), out / "fusion.md")


@study.command()
@on_recordings
@click.option(
    "--meta", type=FOLDER, required=True, help="Your meta-dataset. A new one starts as the shipped."
)
@click.option("--domain", required=True, help="activity, gas, or one of your own.")
@click.option("--name", help="The dataset's name, else the config's. It replaces a row of that name.")
@form_option
@effort_options
def add(config: Path, recordings: Path, meta: Path, domain: str, name: str | None, **given: Any) -> None:
    """Measure your recordings, add them to a meta-dataset, and rebuild its recommender."""
    from fusewise.config import load_config
    from fusewise_training.evaluation.sweep import score_repeatedly
    from fusewise_training.features.training_set import load_training_set
    from fusewise_training.meta.metadataset import SHIPPED, TABLE, Domain, Row, load_metadataset

    device, known = load_config(config), load_metadataset(meta if (meta / TABLE).exists() else SHIPPED)
    table = load_training_set(device, recordings, "paper", given["pattern"], given["seed"], faults=()).table
    kinds = [sensor.kind for sensor in device.sensors]
    shape = known.domains.get(domain) or Domain.of(table.layout, kinds)
    view = next(shape.views(table.layout, kinds), None)
    if view is None:
        needs = " and ".join(
            f"{kind} ({n} features)" for kind, n in zip(shape.kinds, shape.widths, strict=True)
        )
        raise UserError(f"{config}: the domain {domain} has {needs}. Give --domain a new name")
    scores = score_repeatedly(table, given["repeats"], given["trees"], given["rows"], given["seed"])["scores"]
    name = name or device.name
    row = Row.measured(name, name, domain, table.columns(view), scores)
    grown = known.with_row(row, shape)
    grown.save(meta, given["form"], given["seed"])
    click.echo(f"{name} calls for {row.label}. {meta} now holds {len(grown.rows)} datasets.")


@study.command()
@click.argument("meta", type=FOLDER)
@form_option
@seed_option
def rebuild(meta: Path, form: str, seed: int) -> None:
    """Build a meta-dataset's recommender again."""
    from fusewise_training.meta.metadataset import RECOMMENDER, load_metadataset

    load_metadataset(meta).save(meta, form, seed)
    click.echo(f"Wrote {meta / RECOMMENDER}")


def _chosen(listed: str | None, known: Collection[str]) -> list[str]:
    names = {name.strip() for name in listed.split(",")} if listed else set(known)
    if unknown := names - set(known):
        raise UserError(f"this study has no {min(unknown)!r}; choose from {', '.join(known)}")
    return [name for name in known if name in names]


def _report(tables: "list[TextTable]", path: Path) -> None:
    from fusewise_training.base.files import write
    from fusewise_training.evaluation.tables import show

    write(path, "\n".join(grid.markdown() for grid in tables).encode())
    show([*tables, f"The tables are in {path}, and the plot is beside it."])
