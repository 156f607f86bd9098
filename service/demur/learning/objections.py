"""What the risk cannot see: whether a shadow can serve the callers' requests and the model's policy."""

from demur.bundle.folder import Model
from demur.shadow.judging import judge
from demur.shadow.tally import Tally


def objection(periods: Tally, served: Model, shadow: int) -> str | None:
    if refused := periods["refused"].sum():
        return f"It would have refused the requests of {refused:,.0f} decisions. The comparison says why."
    if served.settings.live:  # Live control keeps the bound with either version.
        return None
    evidence = judge(periods, served.version, shadow, served.policy)
    if evidence.exceeds_bound:
        return "It misses the policy's bound."
    # The risk prices all errors alike, and needs probabilities. Without those, the policy's own costs must agree.
    own_costs = served.policy.error_costs is not None or not served.bundle.manifest.link.has_probabilities
    looks_dearer = evidence.saving is not None and evidence.saving.lower + evidence.saving.upper < 0
    if evidence.verdict == "worse" or (own_costs and looks_dearer):
        return "Its errors and reviews cost more under the policy."
    return None
