"""Spreadsheets, slides, PDFs and pictures. Most cases call a parser directly, since a child is slow to start."""

import re
import struct
from datetime import date, datetime, time
from io import BytesIO

import pytest

from tests.agents.media.test_word import text_of
from tests.support import samples, tools
from turnkeeper.agents.media import documents
from turnkeeper.agents.media.parsers import images, office, pdf
from turnkeeper.agents.media.parsers.sections import Section, unpack
from turnkeeper.core.errors import Unreadable

ROW = [
    *((42, "General"), (0.1 + 0.2, "General"), (date(2026, 3, 1), "dd/mm/yyyy"), (time(9, 30), "hh:mm")),
    *((datetime.combine(date(2026, 3, 1), time(9, 30)), "dd/mm/yyyy hh:mm"), (1.5, "[h]:mm"), (True, "General")),
    *(("007", "General"), ("Łódź, PL", "General")),
]
READ = '42,0.3,2026-03-01,09:30,2026-03-01 09:30,36:00:00,TRUE,007,"Łódź, PL"'


def test_an_xlsx_has_its_values_errors_formulas_and_comments():
    from xlsxwriter import Workbook

    with Workbook(output := BytesIO()) as workbook:
        sheet = workbook.add_worksheet("Orders")
        for column, (content, form) in enumerate(ROW, 1):
            sheet.write(1, column, content, workbook.add_format({"num_format": form}))
        for address, formula, stored in [("B4", "=B2*2", 84), ("C4", "=1/0", "#DIV/0!"), ("E4", "=B2+1", "")]:
            sheet.write_formula(address, formula, None, stored)
        sheet.write_comment("B2", "Check this")
        workbook.add_worksheet("Old").hide()
    assert text_of(output.getvalue()).splitlines() == [
        *("[Sheets: Orders, Old]", "[Sheet Orders: rows 2 to 4, from column B]", READ, "", "84,#DIV/0!,,=B2+1"),
        *("[Comment on B2: Check this]", "[Sheet Old (hidden): empty]"),
    ]


def test_an_xls():
    import xlwt

    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Orders")
    for column, (content, form) in enumerate(ROW):
        sheet.write(0, column, content, xlwt.easyxf(num_format_str=form))
    sheet.row(1).set_cell_error(0, "#DIV/0!")
    workbook.save(output := BytesIO())
    assert text_of(output.getvalue()) == f"[Sheet Orders: rows 1 to 2, from column A]\n{READ}\n#DIV/0!\n"


@pytest.mark.parametrize(
    ("text_record", "told"),
    [(0x3C, "[Comment on B3: Prüfen]"), (0x3D, "[Any comments in this workbook could not be read]")],
)
def test_an_xls_with_a_comment(text_record, told):
    import xlwt

    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Orders")
    sheet.write(0, 0, 42)
    records = [  # xlwt writes no comments, so these are added: Obj, TxO, its text, its formats, and Note
        (0x5D, struct.pack("<5H16x", 0x15, 18, 0x19, 1, 0)),
        (0x1B6, struct.pack("<2H6x2H4x", 0, 0, 6, 16)),
        (text_record, b"\1" + "Prüfen".encode("utf-16-le")),
        (0x3C, struct.pack("<2H4x2H4x", 0, 0, 6, 0)),
        (0x1C, struct.pack("<5HB2sx", 2, 1, 0, 1, 2, 0, b"Al")),
    ]
    plain = sheet.get_biff_data()
    added = b"".join(struct.pack("<2H", kind, len(body)) + body for kind, body in records)
    sheet.get_biff_data = lambda: plain[:-4] + added + plain[-4:]
    workbook.save(output := BytesIO())
    assert {"42", told} <= set(text_of(output.getvalue()).splitlines())


def test_an_ods():
    names = ("office", "table", "text", "calcext")
    spaces = (f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names)
    content = (
        f'<office:document-content {" ".join(spaces)}><office:body><office:spreadsheet><table:table table:name="A">'
        '<table:table-row><table:table-cell office:value-type="float" office:value="42"></table:table-cell>'
        '<table:table-cell office:value-type="date" office:date-value="2026-03-01"></table:table-cell>'
        '</table:table-row><table:table-row><table:table-cell table:number-columns-repeated="2"/>'
        '<table:table-cell office:value-type="string" office:string-value="" calcext:value-type="error">'
        "<office:annotation><text:p>Check this</text:p></office:annotation><text:p>#N/A</text:p></table:table-cell>"
        "</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    data = samples.archive({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})
    assert text_of(data).splitlines() == [
        "[Sheet A: rows 1 to 2, from column A]",
        "42,2026-03-01",
        ",,#N/A",
        "[Comment on C2: Check this]",
    ]


def test_slides_have_their_groups_tables_charts_pictures_and_notes():
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck, place = Presentation(), (0, 0, 900, 900)
    hidden, slide = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    hidden.element.set("show", "0")
    slide.shapes.title.text = "Sales"
    slide.shapes.add_group_shape().shapes.add_textbox(*place).text = "Grouped"
    table = slide.shapes.add_table(1, 2, *place).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Tea", "3 €"
    figures = CategoryChartData()
    figures.categories = [date(2026, 3, 1), date(2026, 4, 1)]
    figures.add_series("Cups", (42.0, 7.5))
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, *place, figures)
    slide.shapes.add_picture(BytesIO(samples.picture("PNG")), 0, 0)
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    order = deck.element.sldIdLst
    order.append(order[0])  # the parts' names no longer give the order
    deck.part.package.save(output := BytesIO())
    assert text_of(output.getvalue()).splitlines() == [
        *("[Slide 1]", "Sales", "Grouped", "Tea | 3 €", "[Chart: Cups: 2026-03-01 = 42, 2026-04-01 = 7.5]"),
        *("[See picture=1]", "[Notes: Speak slowly]", "", "[Slide 2 (hidden)]"),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (samples.LOCKED_WORD, "locked with a password"),
        (office.COMPOUND + "WordDocument\0".encode("utf-16-le"), "save it as .docx"),
        (samples.archive({"mimetype": "application/vnd.oasis.opendocument.text"}), "save it as .docx"),
        (samples.archive({"a.txt": "Hello"}), "a ZIP archive"),
    ],
    ids=["locked", "doc", "odt", "zip"],
)
def test_a_format_that_is_not_read_is_named(data, cause):
    with pytest.raises(Unreadable, match=cause):
        office.read(data)


def test_a_pdf_with_text_blank_stamped_and_illustrated_pages():
    from pypdf import PdfReader, PdfWriter, Transformation

    source = samples.pdf("One", "", "Scanned with an app", "Figure 1", password="")
    writer, scan = (
        PdfWriter(clone_from=BytesIO(samples.joined(source))),
        PdfReader(BytesIO(samples.scan("red"))).pages[0],
    )
    writer.pages[1].replace_contents(None)
    writer.pages[2].merge_transformed_page(scan, Transformation().scale(1, 10))
    writer.pages[3].merge_page(scan)
    writer.write(output := BytesIO())
    data = b"Content-Type: application/pdf\r\n\r\n" + output.getvalue()
    assert documents.is_pdf(data)
    assert [(text.strip(), picture) for text, picture in unpack(pdf.read(data))] == [
        ("[Page 1]\nOne", None),
        ("[Page 2]\n[Blank]", None),
        ("[Page 3, shown as a picture]\nScanned with an app", 3),
        ("[Page 4]\nFigure 1\n[This page has pictures: see it with picture=4]", None),
    ]
    with pytest.raises(Unreadable, match="no page 5; the last is 4"):
        pdf.draw(data, "5")


def test_a_filled_form_has_its_values_in_the_text_and_on_the_page():
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, RectangleObject, TextStringObject

    def entries(**values):
        made = {key: NameObject(one) if one.startswith("/") else TextStringObject(one) for key, one in values.items()}
        return DictionaryObject({NameObject(f"/{key}"): one for key, one in made.items()})

    writer = PdfWriter(clone_from=BytesIO(empty := samples.pdf("Town")))
    writer.root_object[NameObject("/AcroForm")] = entries(DA="0 g /Helv 12 Tf")
    for one in (
        entries(Subtype="/Widget", FT="/Tx", T="f1", TU="Town", V="Exampleton"),
        entries(Subtype="/Widget", FT="/Tx", T="Street"),
        entries(Subtype="/Widget", FT="/Btn", T="Pets", V="/Yes"),
        entries(Subtype="/Widget", FT="/Btn", T="Smoker", V="/Off"),
    ):
        one[NameObject("/Rect")] = RectangleObject((60, 190, 200, 220))
        writer.add_annotation(0, one)
    writer.write(output := BytesIO())
    text = "[Page 1, shown as a picture]\nTown\n[Field Town: Exampleton]\n[Field Pets: ☒ Yes]"
    assert unpack(pdf.read(output.getvalue())) == [Section(text, 1)]
    assert pdf.draw(output.getvalue(), "1") != pdf.draw(empty, "1")


def test_a_heic_is_upright_and_every_page_of_a_fax_is_shown():
    from PIL import Image

    photo = images.draw(samples.HEIC)
    assert (Image.open(BytesIO(photo)).size, samples.color_of(photo)) == ((64, 128), "red")
    fax = samples.picture("TIFF", save_all=True, append_images=[Image.new("RGB", (8, 8), "blue")])
    assert [section.picture for section in unpack(images.read(fax))] == [1, 2]
    assert samples.color_of(images.draw(fax, "2")) == "blue"


def colors(kit, result):
    return [samples.color_of(kit.workspace.locate(file.path).read_bytes()) for file in result.files]


async def test_scanned_pages_are_shown_a_few_at_a_time(monkeypatch):
    async def here(job, data, *arguments):
        return job(data, *arguments)

    monkeypatch.setattr(documents, "run_in_child", here)
    kit, pages = tools.kit(), ["red", "green", "blue", "red", "green"]
    kit.workspace.write("a", samples.joined(samples.pdf("Cover"), samples.scan(*pages), samples.pdf("End")))
    first = await tools.result(kit, "read_file", path="a")
    assert first.text.startswith("[Page 1]\nCover\n\n[Page 2, shown as a picture]")
    rest = await tools.result(kit, "read_file", path="a", offset=int(re.search(r"offset=(\d+)]$", first.text)[1]))
    assert rest.text.strip() == "[Page 6, shown as a picture]\n\n[Page 7]\nEnd"
    assert (colors(kit, first), colors(kit, rest)) == (pages[:4], pages[4:])
    assert colors(kit, await tools.result(kit, "read_file", path="a", picture=4)) == ["blue"]


async def test_a_picture_stays_as_it_was_shown(process):
    kit, results = tools.kit(guest=7), []
    for data in (samples.picture("PNG", color="blue"), samples.HEIC):
        kit.workspace.write("chart", data)
        results.append(await tools.result(kit, "read_file", path="chart"))
    assert results[0].text == "[A PNG picture of 8 by 8 pixels]"
    assert [result.files[0].media_type for result in results] == ["image/png", "image/jpeg"]
    assert [colors(kit, result) for result in results] == [["blue"], ["red"]]
