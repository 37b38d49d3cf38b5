"""Which site model applies. `quality` fits them, and has them approved."""

from functools import cache
from io import BytesIO

from analysis import methods
from wbcportal.lab.models import SiteModel, Standing


@cache
def shipped_network() -> str:
    from analysis.methods.neural import model  # the web server loads the engine only if someone asks

    return model.read_settings(model.SHIPPED)[0]


def network_of(model: str) -> str:
    """What made the embeddings of a run with this model. A site model leaves them as they are."""
    return model.partition("+")[0]


def approved() -> SiteModel | None:
    return SiteModel.objects.filter(standing=Standing.IN_USE).first()


def applied() -> SiteModel | None:
    """The approved one, unless it was fitted on another network's embeddings."""
    return model if (model := approved()) and model.network == shipped_network() else None


def method_for(name: str) -> methods.Method:
    """A smear's method, as this laboratory runs it now."""
    if name == "neural" and (model := applied()):
        return methods.shipped().at_site(BytesIO(model.file))
    return methods.load(name)


def attention() -> str:
    """What a pathologist should hear of on every page, if anything."""
    networks = dict(
        SiteModel.objects.filter(standing__in=[Standing.IN_USE, Standing.WAITING]).values_list("standing", "network")
    )
    current = {standing: network == shipped_network() for standing, network in networks.items()}
    if current.get(Standing.WAITING):
        return "Site model to approve"
    return "" if current.get(Standing.IN_USE, True) else "Site model out of date"
