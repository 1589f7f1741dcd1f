"""Files as people send them. Their libraries are imported on use, since every worker collects these tests."""

from base64 import b64decode
from io import BytesIO
from zipfile import ZipFile

LOCKED_WORD = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + "EncryptedPackage\0".encode("utf-16-le")
VIDEO = b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + bytes(100)
# Red, 128 by 64 pixels, and marked as taken on its side. The library that we depend on cannot write one.
HEIC = b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAADRpbG9jAAAA"
    "AERAAAIAAQAAAAABxQABAAAAAAAAAB0AAgAAAAAB4gABAAAAAAAAACQAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZl"
    "AgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADAaXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH/"
    "/wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoBAgQWW6kkprm4CGgwIAAAMAMgAAAwACEGIAAQAHRAHBcrAiQAAAABNj"
    "b2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAACAAAAAQAAAABBwaXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEFgQIDBIUA"
    "AAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAEltZGF0AAAAGSgBrxmA93yFN//4oYf+a1r/r8FeKz/LIdAAAAAGRXhpZgAATU0AKgAAAAgAAQES"
    "AAMAAAABAAYAAAAAAAA="
)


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


def scan(*colors):
    """A PDF as a scanner saves it: each page is one picture."""
    from PIL import Image

    first, *rest = (Image.new("RGB", (300, 30), color) for color in colors)
    first.save(output := BytesIO(), "PDF", save_all=True, append_images=rest)
    return output.getvalue()


def joined(*pdfs):
    from pypdf import PdfWriter

    writer = PdfWriter()
    for one in pdfs:
        writer.append(BytesIO(one))
    writer.write(output := BytesIO())
    return output.getvalue()


def archive(members):
    with ZipFile(output := BytesIO(), "w") as packed:
        for name, data in members.items():
            packed.writestr(name, data)
    return output.getvalue()


def color_of(data):
    """The channel that is strongest in the middle of a picture."""
    from PIL import Image

    image = Image.open(BytesIO(data))
    pixel = image.getpixel((image.width // 2, image.height // 2))
    return ("red", "green", "blue")[pixel.index(max(pixel))] if max(pixel) - min(pixel) > 50 else "grey"
