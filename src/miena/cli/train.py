"""`miena train`"""

import statistics
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from miena.cli.terminal import need_lab, progress_bar, say
from miena.errors import UsageError

Data = Annotated[Path, Argument(help="Class folders, a manifest, or a published data set.")]
Fold = Annotated[int | None, Option(metavar="K", help="Test on this fold of the people.")]


def train(
    data: Data,
    out: Annotated[
        Path, Option(metavar="RUN", help="The run's folder. Repeat the command to resume.")
    ],
    recipe: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A built-in recipe or a TOML file. Default: compact, or with --init, fine-tune.",
        ),
    ] = None,
    architecture: Annotated[
        str | None, Option(metavar="NAME", help="In place of the recipe's; see miena models.")
    ] = None,
    epochs: Annotated[
        int | None,
        Option(metavar="N", min=1, help="In place of the recipe's, and the most for its stages."),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, help="In place of the recipe's.")
    ] = None,
    init: Annotated[
        str | None, Option(metavar="RUN", help="Start from this run, or from default.")
    ] = None,
    teacher: Annotated[
        list[str] | None, Option(metavar="RUN", help="Distil this run, or default. Repeatable.")
    ] = None,
    backbone: Annotated[
        str | None, Option(metavar="FILE", help="A ResNet checkpoint, or its name on the hub.")
    ] = None,
    pain: Annotated[
        list[str] | None,
        Option(
            metavar="CLASS",
            help="A class that means pain, and so drives the alerts. Repeatable. "
            "Default: those whose names say so.",
        ),
    ] = None,
    fold: Fold = None,
    cross_validate: Annotated[
        bool, Option("--cross-validate", help="Train every fold, into RUN/fold-K.")
    ] = False,
) -> None:
    """Train a model, and leave RUN/model.onnx for analyze --model."""
    need_lab()
    from miena.lab.datasets import splitting
    from miena.lab.datasets.load import list_files
    from miena.lab.runs import choose_recipe, complete_run
    from miena.lab.train import Sources
    from miena.lab.weights import load_trained
    from miena.text.reasons import BORROWED_PAIN

    sources = Sources(
        load_trained(init) if init else None, tuple(map(load_trained, teacher or ())), backbone
    )
    changes = {"architecture": architecture, "epochs": epochs, "seed": seed}
    chosen = choose_recipe(recipe, sources.init, **changes, pain=tuple(pain) if pain else None)
    runs = {fold: out}
    if cross_validate:
        if fold is not None:
            raise UsageError("--cross-validate trains every fold. Leave --fold out.")
        folds = splitting.fold_numbers(splitting.with_folds(list_files(data).items))
        runs = {number: out / f"fold-{number}" for number in folds}

    def in_words(figures: dict[str, float]) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {value:g}" for name, value in figures.items())

    tested = []
    for number, run in runs.items():
        with progress_bar("Training") as bar:

            def progress(share: float, figures: dict[str, float] | None) -> None:
                bar(share)
                if figures:
                    say(in_words(figures))

            card = complete_run(data, chosen, run, sources, number, progress, say, epochs)
        if card:
            for split, figures in card.figures.items():
                say(f"{split.capitalize()}: {in_words(figures)}")
            if card.pain:
                say(f"Pain, which drives the alerts: {', '.join(card.pain)}")
            elif "state" not in card.labels:
                say(BORROWED_PAIN)
            say(f"Model: {run / 'model.onnx'}")
            tested += [card.figures["test"]["expression_accuracy"]] if cross_validate else []
    if tested:
        mean, spread = statistics.mean(tested), statistics.stdev(tested)
        say(f"Test accuracy over {len(tested)} folds: {mean:.1%}, standard deviation {spread:.1%}")
