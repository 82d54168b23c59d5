"""nextfix retrain"""

from typing import Any

import click

from nextfix.sources.options import FeedOptions
from nextfix.training.options import TrainOptions
from nextfix_services.cli import learning_options
from nextfix_services.cli.model import show_trial
from nextfix_services.cli.options import option


@click.command("retrain")
@learning_options.archive("The fixes to learn from.", required=True)
@learning_options.store
@learning_options.since
@learning_options.training
@option("--timezone", help="The fleet's own, such as Asia/Shanghai.  [default: UTC]")
def command(
    archive: str, store: str, since_ms: int | None, no_destinations: bool, **choices: Any
) -> None:
    """Train on the archive, and promote the result only if it gains on the newest fixes.

    Made for cron: keeping the serving model is no failure.
    """
    from nextfix.learning.archive import Archive
    from nextfix.learning.period import Period
    from nextfix.learning.promotion import retrain
    from nextfix.learning.store import Store

    FeedOptions(timezone=choices["timezone"])  # refuses an unknown one
    chosen = TrainOptions(destinations=not no_destinations, **choices)
    models = Store(store)
    with models.storage.user_errors():
        decision = retrain(models, Archive(archive), chosen, Period.between(since_ms, None))
    show_trial(decision)
    click.echo(decision.summary)
