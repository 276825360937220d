"""Recording from a running device, which goes on deciding."""

import time

from rich.live import Live

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.publishing.requests import ClipBody
from fusewise.sources import open_source
from fusewise.tools.clips import pages, write
from fusewise.tools.record.recorder import Recorder, Stopped
from fusewise.tools.requesting import Device

POLL_S = 0.2
NEXT_ROW = 2**61  # a start past the end stands for the end


def plugged_in(config: Config) -> bool:
    """Whether every source is a port of this machine that nothing else is reading."""
    try:
        for source in config.sources:
            if source.scheme != "path":
                return False
            open_source(source, config).close()
    except (OSError, UserError):
        return False
    return True


def follow(recorder: Recorder, device: Device) -> str | None:
    """Returns what cut the recording short, if anything did."""
    heard = time.monotonic()
    with Live(console=recorder.console, auto_refresh=False, transient=True) as live:
        try:
            recorder.waiting = True
            for page in pages(device, ClipBody(start=NEXT_ROW)):
                recorder.waiting = False
                write(page, recorder.config, recorder.writer)
                now = time.monotonic()
                if page.rows or recorder.config.trigger == "burst":
                    heard = now
                    recorder.begin(now)
                recorder.show(live, now)
                if not recorder.wanted(now):
                    break
                if now - heard > recorder.patience:
                    return f"no samples came for {recorder.patience:.0f} s"
                recorder.waiting = True
                time.sleep(0 if page.more else POLL_S)
        except Stopped:
            pass
        except UserError as error:
            return str(error)
        finally:
            recorder.waiting = False
    return None
