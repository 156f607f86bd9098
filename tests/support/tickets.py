"""Made-up support tickets of three kinds."""

import numpy as np

SUBJECTS = {
    "card": ["I lost my card", "my card was stolen", "the machine kept my card", "my card is broken"],
    "loan": ["I want a loan", "what is the loan's interest rate", "when is my loan due", "can I extend my loan"],
    "login": ["I forgot my password", "my password is refused", "I cannot log in", "the login page fails"],
}
_OPENINGS = ["Hello,", "Hi,", "Good morning,", "Sorry to bother you,", "Dear team,", "Quick question:", "Urgent:", ""]
_ENDINGS = ["please help", "thanks", "what should I do?", "can you call me?", "regards", "as of today", "again", ""]


def tickets(rows, seed=0):
    """Their texts and their kinds."""
    rng = np.random.default_rng(seed)
    kinds = [list(SUBJECTS)[i % 3] for i in range(rows)]
    texts = [f"{rng.choice(_OPENINGS)} {rng.choice(SUBJECTS[kind])} {rng.choice(_ENDINGS)}".strip() for kind in kinds]
    return texts, kinds
