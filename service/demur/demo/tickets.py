"""Generated support tickets of a shop that does not exist, each with its true class."""

import random
import re
from typing import NamedTuple

# In a phrase, {thing} is a product, and each [a|b] is one of its alternatives.
_USUAL = {
    "refund": (
        "I [want|need|would like] my money back for the {thing}",
        "[please|can you|could you] refund the {thing}",
        "I [sent|posted|shipped] the {thing} back and have [heard nothing|had no refund|not been repaid]",
        "how do I [return|send back] the {thing}",
        "the {thing} is [too big|too small|the wrong colour|not what I expected], so I am returning it",
        "I changed my mind about the {thing}",
        "I need a return label for the {thing}",
    ),
    "delivery": (
        "my {thing} [has not arrived|never came|is still not here]",
        "where is my [parcel|package|{thing}]",
        "the tracking [has not moved|shows nothing|says delivered] since [Monday|Friday|last week]",
        "the [courier|driver] [left it next door|went to the wrong street|did not ring]",
        "can the {thing} [come|be delivered] [on Saturday|earlier|to my office]",
        "it is [three|five|ten] days late",
        "the {thing} is stuck at [customs|the depot]",
    ),
    "payment": (
        "I was [charged|billed] [twice|too much] for the {thing}",
        "my card [was declined|is not accepted|keeps failing] at the checkout",
        "[please send|I need|where is] the [invoice|receipt] for the {thing}",
        "the [voucher|discount code|gift card] was not taken off the total",
        "there is a [fee|charge] on my statement that I do not recognise",
        "can I pay for the {thing} [in instalments|by bank transfer]",
        "the tax on my bill is wrong",
    ),
    "account": (
        "I [cannot|am unable to] [log in|sign in]",
        "the link to reset my password [has expired|never comes|does nothing]",
        "[please|how do I] change my [email address|phone number|user name]",
        "[delete|close] my account and my data",
        "someone else [has used|got into] my profile",
        "stop sending me [newsletters|adverts]",
        "the verification code is [refused|always wrong]",
    ),
    "fault": (
        "the {thing} [came|arrived] [broken|cracked|scratched|dented]",
        "my {thing} [stopped working|will not switch on|makes a strange noise]",
        "a [screw|cable|part] is missing from the {thing}",
        "the {thing} [leaks|overheats|smells of burning]",
        "is the {thing} still under warranty? It needs a repair",
        "the [handle|lid|switch] of the {thing} [fell off|snapped]",
        "the {thing} is [faulty|defective]",
    ),
}
_AFTER_LAUNCH = {  # The shop opens a club with a monthly plan, lockers and an app.
    "refund": (
        "I [left|quit] the club during the trial, so [reimburse|credit] the unused weeks",
        "I dropped the {thing} in a locker to undo the purchase",
        "[swap|turn] my club points back into cash",
    ),
    "delivery": (
        "the locker [is empty|will not open|was full]",
        "my club box [skipped a month|is overdue]",
        "the app shows no pickup PIN for the locker",
    ),
    "payment": (
        "the club plan renewed at a higher [rate|price]",
        "my wallet in the app was debited [again|early]",
        "move my membership dues to [another date|yearly]",
    ),
    "account": (
        "the app [rejects|forgets] my [passkey|fingerprint]",
        "add my [partner|daughter] to the club membership",
        "my club [tier|badge] has vanished from the app",
    ),
    "fault": (
        "the {thing} [will not pair|loses its connection] with the app",
        "the firmware update froze the {thing}",
        "everything in my club box was [crushed|soaked]",
    ),
}
_VAGUE = (
    "there is a problem with my order of the {thing}",
    "please call me about the {thing}",
    "I am writing again about the same matter",
)
_THINGS = ("kettle", "lamp", "toaster", "blender", "heater", "speaker", "fan", "radio", "clock", "scale")
_OPENINGS = ("", "", "Hello, ", "Hi, ", "Good morning, ")
_ENDINGS = ("", "", " Thanks.", " Please help.", " This is urgent.")
_VAGUE_SHARE, _MIXED_SHARE, _LAUNCH_SHARE = 0.04, 0.05, 0.55

CLASSES = tuple(_USUAL)


class Ticket(NamedTuple):
    text: str
    label: str


def generate(rng: random.Random, launched: bool) -> Ticket:
    """Some tickets are vague, and some raise two matters, so that no model can be sure of them all."""
    label, kind = rng.choice(CLASSES), rng.random()
    phrases = _AFTER_LAUNCH if launched and rng.random() < _LAUNCH_SHARE else _USUAL
    parts = [rng.choice(_VAGUE if kind < _VAGUE_SHARE else phrases[label])]
    if kind > 1 - _MIXED_SHARE:
        parts.insert(rng.randrange(2), rng.choice(phrases[rng.choice(CLASSES)]))
    text = rng.choice(_OPENINGS) + _filled(", and ".join(parts), rng)
    return Ticket(f"{text[0].upper()}{text[1:]}.{rng.choice(_ENDINGS)}", label)


def _filled(phrase: str, rng: random.Random) -> str:
    chosen = re.sub(r"\[(.*?)]", lambda found: rng.choice(found[1].split("|")), phrase)
    return chosen.format(thing=rng.choice(_THINGS))
