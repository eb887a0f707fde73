"""The paper's four methods: one classifier and one loop, with two switches."""

from tadcli.learning.corpus import Labelled
from tadcli.learning.loop import Stage
from tadcli.learning.stages import finished
from tadcli.learning.workshop import Workshop
from tadcli.models.model import Model


def _self_trained(shop: Workshop, name: str, *, topics: bool, pseudo: bool, joint: bool) -> Model:
    stage = Stage("Adapting", epochs=1 / 3, rate=0.2, joint=joint)
    lessons = shop.pseudo_labelled() if pseudo else Labelled()
    model = shop.continued(shop.base, lessons, shop.settings, stage, shop.vae if topics else None)
    if pseudo:
        return shop.self_taught(model, name)
    return finished(model, name, shop.corpus, shop.settings.device)


def vae(shop: Workshop) -> Model:
    if shop.given_model:
        return _self_trained(shop, "vae", topics=True, pseudo=False, joint=False)
    return shop.supervised(shop.settings, shop.vae)


def pl(shop: Workshop) -> Model:
    return _self_trained(shop, "pl", topics=False, pseudo=True, joint=False)


def spv(shop: Workshop) -> Model:
    return _self_trained(shop, "spv", topics=True, pseudo=True, joint=False)


def jpv(shop: Workshop) -> Model:
    return _self_trained(shop, "jpv", topics=True, pseudo=True, joint=True)
