"""`fusewise evaluate`."""

from pathlib import Path

import click

from fusewise.errors import UserError
from fusewise_training.cli.options import FOLDER, json_option, on_recordings


@click.command()
@on_recordings
@click.option("--architectures", metavar="A,B", help="Only these; all if left out.")
@click.option("--features", type=click.Choice(["default", "paper"]), help="`paper` keeps to the papers'.")
@click.option(
    "--bundle",
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Score this trained bundle, or the config's, instead of comparing architectures.",
)
@click.option("--no-state", is_flag=True, help="Only compare: skip the training run that scores `state`.")
@click.option("--out", type=FOLDER, help="Write the plots and evaluation.json into this folder.")
@json_option
def evaluate(
    config: Path,
    recordings: Path,
    pattern: str | None,
    seed: int,
    architectures: str | None,
    features: str | None,
    bundle: str | None,
    no_state: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Measure every architecture on your recordings: does fusion help?"""
    import msgspec

    from fusewise.config import load_config
    from fusewise_training.base.files import png, write_all
    from fusewise_training.evaluation import comparison, presentation, trial
    from fusewise_training.evaluation.tables import show
    from fusewise_training.features.training_set import load_training_set
    from fusewise_training.fitting.state import has_state_score
    from fusewise_training.inspection.lettering import lettered
    from fusewise_training.train import fit

    device = load_config(config)
    result: comparison.Comparison | trial.Trial
    if bundle is None:
        names = None if architectures in (None, "all") else str(architectures).replace(",", " ").split()
        comparison.check_names(names)
        training_set = load_training_set(device, recordings, features or "default", pattern, seed)
        result = comparison.evaluate_on(training_set, names, seed)
        if has_state_score(device) and not no_state:
            trained = fit(training_set, names, "gain", seed)
            result.state, result.state_of = trained.state, trained.architecture
    elif architectures or features:
        raise UserError("a bundle's architectures and features were fixed by train; leave those options out")
    elif no_state:
        raise UserError("--no-state saves a training run, which --bundle does not need; leave it out")
    else:
        device = msgspec.structs.replace(device, bundle=Path(bundle or device.bundle))
        result = trial.evaluate_bundle(device, recordings, pattern)
    text = msgspec.json.format(msgspec.json.encode(result))
    if as_json:
        click.echo(text)
    else:
        show(presentation.tables(result))
    if out:
        with lettered(presentation.plotted_names(result), out / "plot.png") as lettering:
            figures = presentation.plots(result, lambda name: lettering.short(name, 40))
            plots = {out / f"{name}.png": png(figure) for name, figure in figures.items()}
        write_all({out / "evaluation.json": text} | plots)
        click.echo(f"Plots and JSON: {out}", err=True)
        for name, number in lettering.stand_ins.items():
            click.echo(f"  {number} in the plots is {name}, which no installed font can draw", err=True)
