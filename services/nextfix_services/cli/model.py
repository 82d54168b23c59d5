"""nextfix model"""

from typing import TYPE_CHECKING, Any

import click

from nextfix_services.cli import learning_options, options
from nextfix_services.cli.options import option

if TYPE_CHECKING:
    from nextfix.learning.promotion import Decision


@click.group("model")
def command() -> None:
    """Manage the store of models that `run --model STORE` follows."""


@command.command("list")
@learning_options.store
def list_models(store: str) -> None:
    """Show the models in a store, the newest first."""
    from nextfix.learning.listing import print_models
    from nextfix.learning.store import Store

    models = Store(store)
    with models.storage.user_errors():
        print_models(models)


@command.command("promote")
@click.argument("model")
@learning_options.store
@learning_options.archive("Holds the fixes on which MODEL is compared with the serving one.")
@option("--force", is_flag=True, help="Promote with no comparison.")
@options.step
@options.stop
@options.device
def promote(model: str, store: str, archive: str | None, **choices: Any) -> None:
    """Put MODEL in service, unless it is worse. The first one starts the store.

    MODEL is a model folder, dead-reckoning, or the name of a model in the store.
    """
    from nextfix.errors import NextfixError
    from nextfix.learning import promotion
    from nextfix.learning.archive import Archive
    from nextfix.learning.store import Store

    models = Store(store)
    with models.storage.user_errors():
        decision = promotion.promote(
            models, model, Archive(archive) if archive else None, **choices
        )
    show_trial(decision)
    if decision.refused:
        raise NextfixError(f"{decision.summary} --force promotes it anyway")
    click.echo(decision.summary)


@command.command("rollback")
@click.argument("model", required=False)
@learning_options.store
def rollback(model: str | None, store: str) -> None:
    """Go back to the model that served before, or further back to MODEL."""
    from nextfix.learning.promotion import roll_back
    from nextfix.learning.store import Store

    models = Store(store)
    with models.storage.user_errors():
        click.echo(f"{roll_back(models, model)} serves again.")


def show_trial(decision: "Decision") -> None:
    from nextfix.evaluation.tables import comparison_tables, print_table

    if decision.trial:
        for table in comparison_tables(*decision.trial.comparison.frames()):
            print_table(table.title, table.columns, table.rows)
