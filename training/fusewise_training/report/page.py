"""One self-contained HTML page about a bundle."""

from datetime import datetime
from itertools import groupby

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from fusewise.model.bundle import digest
from fusewise.model.choices import FROZEN
from fusewise.tools.speed import seconds_per_window
from fusewise_training.evaluation import state, summary, wording
from fusewise_training.evaluation.comparison import compare
from fusewise_training.evaluation.verdict import WEAK
from fusewise_training.fitting.held_out import apart
from fusewise_training.fitting.trained import Trained
from fusewise_training.report.architectures import fate, plain_name
from fusewise_training.report.drills import Drills
from fusewise_training.report.faults import fault_table
from fusewise_training.report.problems import problems


def render(trained: Trained) -> str:
    parts, found = trained.parts, summary.findings(trained)
    training_set, config = parts.training_set, parts.training_set.config
    separate = np.concatenate(apart(config, training_set.clips))
    drills = Drills(training_set, trained.held_out.model, trained.held_out.clips)
    last = len(config.sensors) - 1
    return template("page.html").render(
        config=config,
        trained=trained,
        **stamps(trained.bundle),
        found=found,
        classes=training_set.table.classes,
        folds=len(parts.cache.tests),
        comparison=compare(parts.cache, trained.tried, {}, training_set.group_names, [], separate),
        tried={each.name: (plain_name(each), fate(parts, each)) for each in trained.tried},
        problems=list(problems(training_set, found.held_out)),
        states=state.held_out_states(trained),
        drills=drills,
        faults=fault_table(drills),
        replay=drills.replay(last, FROZEN if last else drills.faults[-1]),
        milliseconds=1000 * seconds_per_window(config, drills.model),
    )


def stamps(bundle: bytes) -> dict[str, str]:
    date = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %z}"
    return {"date": date, "digest": digest(bundle)}


def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"WEAK": WEAK, "TOO_SHORT": state.TOO_SHORT}
    environment.filters |= {
        "percent": wording.percent,
        "span": wording.span,
        "cell": wording.cell,
        "counted": wording.counted,
        "extent": summary.extent,
        "state_extent": state.extent,
        "state_shares": state.shares,
        "runs": lambda items: [(item, len(list(run))) for item, run in groupby(items)],
    }
    return environment.get_template(name)
