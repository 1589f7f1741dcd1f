"""Word files, from the XML that Word writes for each feature."""

from io import BytesIO

import pytest

from tests.support import samples
from turnkeeper.agents.media.parsers import office
from turnkeeper.agents.media.parsers.sections import unpack

SCHEMAS = "http://schemas.openxmlformats.org"
KINDS = f"{SCHEMAS}/officeDocument/2006/relationships"
SPACES = (
    f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{KINDS}" xmlns:m="{SCHEMAS}/officeDocument/2006/math" '
    f'xmlns:mc="{SCHEMAS}/markup-compatibility/2006" xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
)


def docx(body, **parts):
    """A part's name is its relation's id, and without digits it is that relation's kind."""

    def relations(*lines):
        return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{"".join(lines)}</Relationships>'

    link = f'<Relationship Id="link" Type="{KINDS}/hyperlink" Target="https://a.test/" TargetMode="External"/>'
    own = (f'<Relationship Id="{name}" Type="{KINDS}/{name.rstrip("123")}" Target="{name}.xml"/>' for name in parts)
    return samples.archive(
        {
            "_rels/.rels": relations(f'<Relationship Type="{KINDS}/officeDocument" Target="/word/document.xml"/>'),
            "word/_rels/document.xml.rels": relations(link, *own),
            "word/document.xml": f"<w:document {SPACES}><w:body>{body}</w:body></w:document>",
            **{f"word/{name}.xml": f"<w:part {SPACES}>{xml}</w:part>" for name, xml in parts.items()},
        }
    )


def text_of(data):
    return "".join(section.text for section in unpack(office.read(data)))


def tag(name, *inside, **attributes):
    stated = "".join(f' w:{key}="{value}"' for key, value in attributes.items())
    return f"<w:{name}{stated}>{''.join(inside)}</w:{name}>"


def run(text, *properties):
    return text if text.startswith("<") else tag("r", tag("rPr", *properties), tag("t", text))


def paragraph(*runs):
    return tag("p", *map(run, runs))


def field(instruction, result="", data=""):
    begin, separate, end = (tag("fldChar", data, fldCharType=step) for step in ("begin", "separate", "end"))
    code = instruction if instruction.startswith("<") else tag("r", tag("instrText", instruction))
    return tag("r", begin) + code + (tag("r", separate) + run(result) if result else "") + tag("r", end)


def control(properties, content):
    return tag("sdt", tag("sdtPr", properties), tag("sdtContent", content))


def cell(text, *properties):
    return tag("tc", tag("tcPr", *properties), text if text.startswith("<") else paragraph(text))


def test_tracked_changes_are_accepted_and_listed():
    def change(kind, text):
        return tag(kind, tag("r", tag("delText" if kind == "del" else "t", text)), author="Editor")

    body = [
        paragraph("The deposit is ", change("ins", "not "), change("del", "fully "), "refundable."),
        paragraph(tag("pPr", tag("rPr", tag("moveFrom"))), change("moveFrom", "No pets.")),
        paragraph(tag("pPr", tag("rPr", tag("del"))), "Rent is "),
        paragraph("due.", tag("ins", change("del", " Soon."), author="Owner")),
        paragraph(change("moveTo", "No pets.")),
        tag("tbl", tag("tr", cell("Kept")), tag("tr", tag("trPr", tag("del")), cell(paragraph(change("del", "Gone"))))),
    ]
    assert text_of(docx("".join(body))).splitlines() == [
        *("The deposit is not refundable.", "Rent is due.", "No pets.", "Kept", ""),
        "[The text above has these tracked changes accepted:]",
        "The deposit is [inserted by Editor: not ][deleted by Editor: fully ]refundable.",
        "[moved away by Editor: No pets.]",
        "due.[deleted by Editor:  Soon.]",
        "[moved here by Editor: No pets.]",
        "[deleted by Editor: Gone]",
    ]


BOX = tag("txbxContent", paragraph("Sign here"))
CHOICES = tag("ddList", tag("result", val=1), tag("listEntry", val="Tea"), tag("listEntry", val="Milk"))
SHOWN = {
    "3 May": field("DATE", "3 May"),
    "Sir": field(tag("r", tag("instrText", "IF ")) + field("MERGEFIELD sex", "m"), "Sir"),
    "7": tag("fldSimple", run("7"), instr="PAGE"),
    "☒☐": "".join(
        field("FORMCHECKBOX", data=tag("ffData", tag("checkBox", tag("default", val=0), state)))
        for state in (tag("checked"), "")
    ),
    "Milk": field("FORMDROPDOWN", data=tag("ffData", CHOICES)),
    "Exampleton": control(tag("text"), run("Exampleton")),
    "[Not filled in: Your town]": control(tag("showingPlcHdr"), run("Your town")),
    "☒": control('<w14:checkbox><w14:checked w14:val="1"/></w14:checkbox>', tag("r", tag("sym", char="F052"))),
    "☑≥": tag("r", tag("sym", font="Wingdings", char="F0FE"), tag("sym", font="Symbol", char="F0B3")),
    "terms (https://a.test/)": f'<w:hyperlink r:id="link">{run("terms")}</w:hyperlink>',
    "map (https://b.test/)": field(' HYPERLINK "https://b.test/" ', "map"),
    "[Text box: Sign here]": tag(
        "r", f"<mc:AlternateContent><mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent>"
    ),
    "10^6": run("10") + run("6", tag("vertAlign", val="superscript")),
    "~~old~~new": run("old", tag("strike")) + run("new", tag("strike", val=0)) + run("hidden", tag("vanish")),
    "a\tb-c": tag("pPr", tag("tabs", tag("tab")))
    + tag("r", tag("t", "a"), tag("tab"), tag("t", "b"), tag("noBreakHyphen"), tag("t", "c")),
    "(1)/(2)": "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num>"
    "<m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>",
}


@pytest.mark.parametrize("shown", SHOWN)
def test_a_paragraph_reads_as_word_shows_it(shown):
    assert text_of(docx(paragraph(SHOWN[shown], "."))) == f"{shown}."


def test_headers_footers_notes_and_comments():
    def cite(kind, number):
        return tag("r", tag(f"{kind}Reference", id=number))

    margins = (
        '<w:headerReference w:type="default" r:id="header1"/><w:headerReference w:type="first" r:id="header2"/>'
        '<w:footerReference w:type="default" r:id="footer1"/>'
    )
    data = docx(
        paragraph(tag("pPr", tag("sectPr", margins)), "Rent", cite("footnote", 7), cite("endnote", 2))
        + paragraph("Term", cite("comment", 0), cite("footnote", 3))
        + tag("sectPr", margins),
        header1=paragraph("Draft"),
        header2=paragraph("Switched off"),
        footer1=control("", paragraph("Page ", field("PAGE", "1"))),
        footnotes=tag("footnote", paragraph("A year"), id=3) + tag("footnote", paragraph("With heating"), id=7),
        endnotes=tag("endnote", paragraph("See the law"), id=2),
        comments=tag("comment", paragraph("Too long?"), id=0, author="Editor"),
    )
    assert text_of(data).splitlines() == [
        *("[Header: Draft]", "Rent[Footnote 1][Endnote 1]", "Term[Comment 1][Footnote 2]", "[Footer: Page 1]"),
        *("[Footnote 1: With heating]", "[Footnote 2: A year]", "[Endnote 1: See the law]"),
        "[Comment 1, by Editor: Too long?]",
    ]


def test_lists_and_headings_have_their_numbers():
    def level(depth, form, pattern):
        return tag("lvl", tag("start", val=1), tag("numFmt", val=form), tag("lvlText", val=pattern), ilvl=depth)

    def item(number, depth):
        return paragraph(tag("pPr", tag("numPr", tag("ilvl", val=depth), tag("numId", val=number))), "x")

    levels = level(0, "upperRoman", "%1."), level(1, "lowerLetter", "%1(%2)"), level(2, "bullet", "o")
    scheme, restart = tag("abstractNumId", val=0), tag("lvlOverride", tag("startOverride", val=9), ilvl=0)
    numbering = tag("abstractNum", *levels, abstractNumId=0) + tag("num", scheme, numId=1)
    heading = tag("name", val="heading 1") + tag("pPr", tag("numPr", tag("numId", val=1)))
    styles = tag("style", heading, styleId="H") + tag("style", tag("basedOn", val="H"), styleId="Clause")
    body = paragraph(tag("pPr", tag("pStyle", val="Clause")), "x")
    body += "".join(item(*one) for one in [(1, 1), (1, 2), (1, 1), (0, 0), (1, 0), (1, 1), (2, 0), (2, 0)])
    text = text_of(docx(body, numbering=numbering + tag("num", scheme, restart, numId=2), styles=styles))
    assert text.splitlines() == [
        "# I. x",
        "  I(a) x",
        "    - x",
        "  I(b) x",
        "x",
        "II. x",
        "  II(a) x",
        "IX. x",
        "X. x",
    ]


def test_merged_and_nested_tables_keep_their_columns():
    inner = tag("tbl", tag("tr", cell("a"), cell("b")), tag("tr", cell("c"), cell("d")))
    rows = [
        tag("tr", cell("Wide", tag("gridSpan", val=2)), cell("Tall", tag("vMerge", val="restart"))),
        control("", tag("tr", cell("One"), control("", cell(inner + paragraph())), cell("", tag("vMerge")))),
        tag("tr", tag("trPr", tag("gridBefore", val=2)), cell("Last")),
    ]
    expected = ["Wide |  | Tall", "One | [Table: a | b; c | d] | Tall", " |  | Last"]
    assert text_of(docx(tag("tbl", *rows))).splitlines() == expected


def test_a_picture_is_marked_and_can_be_seen():
    from docx import Document

    document = Document()
    for color in ("red", "blue"):
        document.add_picture(BytesIO(samples.picture("PNG", color=color)))
    document.save(output := BytesIO())
    assert text_of(output.getvalue()) == "[See picture=1]\n[See picture=2]"
    assert samples.color_of(office.draw(output.getvalue(), "2")) == "blue"
