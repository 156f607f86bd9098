import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.guidelines.markdown import parse


def outline(part):
    if isinstance(part, str):
        return part
    attribute = part.href or part.start
    return f"{part.tag}{f'<{attribute}>' if attribute else ''}({''.join(map(outline, part.children))})"


def elements(parts):
    for part in parts:
        if not isinstance(part, str):
            yield part
            yield from elements(part.children)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# A\r\nb **c** ~~d~~ `<e>` &amp; \\*", "h1(A) p(b strong(c) s(d) code(<e>) & *)"),
        ("3. a\n4. b\n   - c", "ol<3>(li(a)li(bul(li(c))))"),
        ("|a|b|\n|-|-|\n|1|2|", "table(thead(tr(th(a)th(b)))tbody(tr(td(1)td(2))))"),
        ("```html\n<b>\n```", "pre(<b>\n)"),
        ("[a](https://example.org/?b=1)", "p(a<https://example.org/?b=1>(a))"),
        ("![a chart](https://example.org/c.png)", "p(a<https://example.org/c.png>(a chart))"),
        ("[a](/v1/events) ![b](data:image/png;base64,AA==)", "p(a b)"),
        ("<script>alert(1)</script>", "p(<script>alert(1)</script>)"),
        ("[a](javascript:alert(1))", "p([a](javascript:alert(1)))"),
    ],
    ids=range(9),
)
def test_markdown_becomes_elements_and_html_stays_text(text, expected):
    assert " ".join(map(outline, parse(text))) == expected


PIECES = ["[", "]", "(", ")", "![", "<", ">", "*", "**", "`", "\n", "- ", "1. ", "# ", "|", ":", " ", "a", "&#106;"]


@given(st.lists(st.sampled_from([*PIECES, "JavaScript:x", "data:text/html,", "https://a.example", "//a"])).map("".join))
def test_every_link_leads_to_the_web_or_to_mail(text):
    links = [each.href for each in elements(parse(f"{text}\n\n[a]({text})")) if each.tag == "a"]
    assert [link for link in links if link.partition(":")[0].lower() not in ("http", "https", "mailto")] == []


@pytest.mark.parametrize(
    "text", ["*" * 9000 + "a" + "*" * 9000, "*a " * 2000 + "b* " * 2000, "> " * 9000], ids=range(3)
)
def test_deep_nesting_is_flattened(text):
    def depth(parts):
        return max((1 + depth(part.children) for part in parts if not isinstance(part, str)), default=0)

    assert 1 <= depth(parse(text)) <= 25
