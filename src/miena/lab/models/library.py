"""Plain transformers from the `transformers` library, to compare with."""

import math
from collections.abc import Mapping
from typing import Literal

from torch import Tensor, nn

from miena.lab.models.classifier import Classifier, pooled_linear

Kind = Literal["vit", "vit-small", "cvt", "pvt", "pvt-shallow"]
_WIDTHS = {"vit": 768, "vit-small": 384, "cvt": 384, "pvt": 512, "pvt-shallow": 512}


class LibraryModel(Classifier):
    """A ViT, CvT-13 or a PvT, with a linear layer on the pooled last maps."""

    def __init__(self, kind: Kind, outputs: Mapping[str, int], size_px: int) -> None:
        import transformers

        super().__init__(outputs, size_px, channels=3)
        self.network: nn.Module
        width = _WIDTHS[kind]
        if kind in ("vit", "vit-small"):
            layout = transformers.ViTConfig(
                image_size=size_px,
                hidden_size=width,
                num_attention_heads=width // 64,
                intermediate_size=4 * width,
            )
            self.network = transformers.ViTModel(layout, add_pooling_layer=False)
        elif kind == "cvt":
            self.network = transformers.CvtModel(transformers.CvtConfig())
        else:
            depths = [2 if kind == "pvt" else 1] * 4
            self.network = transformers.PvtModel(
                transformers.PvtConfig(image_size=size_px, depths=depths)
            )
        self.head = pooled_linear(width, sum(outputs.values()))

    def maps(self, prepared: Tensor) -> Tensor:
        hidden = self.network(prepared).last_hidden_state
        if hidden.ndim == 4:
            return hidden
        side = math.isqrt(hidden.shape[1] - 1)  # The first token is the class token.
        return hidden[:, 1:].mT.unflatten(2, (side, side))

    def logits(self, maps: Tensor) -> Tensor:
        return self.head(maps)
