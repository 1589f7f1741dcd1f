"""Files as people send them. Their libraries are imported on use, since every worker collects these tests."""

from io import BytesIO

LOCKED_WORD = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + "EncryptedPackage".encode("utf-16-le")


def pdf(*pages, password=None):
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{name}"): value for name, value in values.items()})

    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(300, 300), ContentStream(None, writer)
        font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page.update(entries(Resources=entries(Font=entries(F=font))))
        content.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(output := BytesIO())
    return output.getvalue()


def word():
    from docx import Document

    document = Document()
    document.add_paragraph("Before")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Tea", "3 €"), strict=True):
        cell.text = text
    document.add_paragraph("After")
    document.save(output := BytesIO())
    return output.getvalue()


def picture(kind, size=(8, 8), mode="RGB", color=0, **options):
    from PIL import Image

    Image.new(mode, size, color).save(output := BytesIO(), kind, **options)
    return output.getvalue()
