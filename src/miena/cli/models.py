"""`miena models`"""

from typing import Annotated

from typer import Argument, Option

from miena.cli.terminal import need_lab, say


def models(
    name: Annotated[str | None, Argument(help="Show this architecture's layers.")] = None,
    classes: Annotated[int, Option(metavar="N", min=2, help="The number of classes.")] = 8,
) -> None:
    """List the architectures, with whole-model parameters and multiply-adds."""
    need_lab()
    from miena.lab.models import catalog
    from miena.lab.models.octonion_vit import OctonionViT

    if name is None:
        say(f"{'Architecture':21}{'Input':>7}{'Parameters':>12}{'Multiply-adds':>15}")
        for each, architecture in catalog.ARCHITECTURES.items():
            model = catalog.build(each, {"expression": classes})
            size, work = catalog.parameters(model), catalog.multiply_adds(model) / 1e9
            say(f"{each:21}{model.size_px:4} px{size:12,}{work:13.3f} G  {architecture.about}")
        return
    model = catalog.build(name, {"expression": classes})
    rows = list(catalog.layers(model))
    if isinstance(model, OctonionViT):
        rows.append(("Transformer", "", catalog.parameters(model.head)))
    rows.append(("Whole model", "", catalog.parameters(model)))
    width = max(len(row[0]) for row in rows) + 2
    for layer, kind, count in rows:
        say(f"{layer:{width}}{kind:22}{count:12,}")
    say(f"Multiply-adds for one face: {catalog.multiply_adds(model) / 1e9:.3f} G")
