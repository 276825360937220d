"""fusewise architectures"""

import json

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects, with each fuser's traits.")
def architectures(as_json: bool) -> None:
    """List the ways of fusing that train and evaluate know."""
    from fusewise_training import catalogue
    from fusewise_training.evaluation.tables import TextTable, show
    from fusewise_training.features.table import Layout

    built = catalogue.build(catalogue.names(), Layout.plain(first=16, second=16), seed=0)
    if not as_json:
        rows = [[each.name, catalogue.summary(each.name)] for each in built]
        show([TextTable("Architectures", ["Name", "What it is"], rows)])
        return
    traits = ("trained", "soft", "class_conscious", "maskable")
    listed = [
        {"name": each.name, "summary": catalogue.summary(each.name), "fuser": each.fuser.name}
        | {trait: getattr(each.fuser, trait) for trait in traits}
        for each in built
    ]
    click.echo(json.dumps(listed, indent=2))
