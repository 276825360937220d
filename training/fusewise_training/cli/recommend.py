"""`fusewise recommend`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from fusewise_training.cli.options import FOLDER, json_option, on_recordings


@click.command()
@on_recordings
@click.option("--meta", type=FOLDER, help="Your own meta-dataset, from `study add`.")
@json_option
def recommend(
    config: Path, recordings: Path, pattern: str | None, seed: int, meta: Path | None, as_json: bool
) -> None:
    """Predict which architecture suits your recordings, without training."""
    from fusewise.config import load_config
    from fusewise_training import catalogue
    from fusewise_training.evaluation.tables import TextTable, show
    from fusewise_training.features.training_set import load_training_set
    from fusewise_training.meta.advice import advise
    from fusewise_training.meta.characteristics import characteristics, favoured
    from fusewise_training.meta.metadataset import SHIPPED

    device = load_config(config)
    training_set = load_training_set(device, recordings, "paper", pattern, seed, faults=())
    table = training_set.table
    advice = advise(table, [sensor.kind for sensor in device.sensors], meta or SHIPPED)
    found = characteristics(table.columns(table.layout.view("paper")), table.y, training_set.overlap)
    if as_json:
        described = {"characteristics": [asdict(each) for each in found], "fusers": favoured(found)}
        click.echo(json.dumps(asdict(advice) | described, indent=2))
        return
    rows = [
        [c.name, f"{round(c.value, 2):g}", "high" if c.high else "low", ", ".join(c.favours)] for c in found
    ]
    basis = (
        "This data is unlike anything in the meta-dataset, so that is only a guess."
        if advice.unlike
        else f"The most similar dataset in the meta-dataset is {advice.nearest}."
    )
    show(
        [
            TextTable(
                "Data characteristics (entropies in bits)",
                ["Characteristic", "Value", "Level", "Favours"],
                rows,
            ),
            f"Favoured by all four: {', '.join(favoured(found))}.",
            f"Predicted architecture: {advice.architecture} ({catalogue.summary(advice.architecture)}).",
            basis,
            "Nothing was trained. `fusewise evaluate` measures.",
        ]
    )
