"""One self-contained HTML page about a bundle."""

import base64
import io
import warnings
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from fusewise.model.choices import FROZEN
from fusewise.tools.speed import seconds_per_window
from fusewise_training.evaluation.comparison import compare
from fusewise_training.evaluation.state import TOO_SHORT, extent, held_out_states
from fusewise_training.fitting.trained import Trained
from fusewise_training.report.drills import Drills
from fusewise_training.report.problems import problems
from fusewise_training.report.timeline import plot_timeline


def render(trained: Trained) -> str:
    parts = trained.parts
    training_set, cache = parts.training_set, parts.cache
    comparison = compare(cache, trained.tried, {}, training_set.group_names, training_set.caveats)
    drills = Drills(training_set, trained.held_out.model, trained.held_out.clips)
    count = len(drills.truth)
    sensors = training_set.table.layout.sensors
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["extent"] = extent
    timeline = drills.run(
        len(sensors) - 1, FROZEN if len(sensors) > 1 else drills.faults[-1], range(count // 4, 3 * count // 4)
    )
    return environment.from_string(template).render(
        config=training_set.config,
        trained=trained,
        classes=training_set.table.classes,
        windows=len(training_set.table.y),
        groups=len(training_set.group_names),
        folds=len(cache.tests),
        comparison=comparison,
        chosen=next(each for each in comparison.architectures if each.name == parts.architectures[0].name),
        kept=[each.name for each in parts.architectures],
        problems=list(problems(training_set)),
        states=held_out_states(trained),
        too_short=TOO_SHORT,
        faults=drills.faults,
        drills={
            name: [drills.run(i, fault, range(count)) for fault in drills.faults]
            for i, name in enumerate(sensors)
        },
        drill_windows=count,
        timeline=timeline,
        picture=timeline and _embedded(plot_timeline(timeline)),
        milliseconds=1000 * seconds_per_window(training_set.config, drills.model),
    )


def _embedded(figure: Figure) -> str:
    picture = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a label in a script the font lacks
        figure.savefig(picture, format="png", dpi=160)
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
