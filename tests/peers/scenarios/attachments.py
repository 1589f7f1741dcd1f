"""The files that people send in the scenarios, made with the standard library alone."""

import io
import struct
import zipfile
import zlib

SCHEMAS = "http://schemas.openxmlformats.org"
WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


def grey_square() -> bytes:
    """Returns a PNG of 8 by 8 pixels."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", 8, 8, 8, 0, 0, 0, 0)
    rows = (b"\0" + bytes([40]) * 8) * 8
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def lease() -> bytes:
    """Returns a Word file with the rent in a table, the town in a form field, and a "not" in a tracked insertion."""

    def run(text: str) -> str:
        return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'

    def row(*cells: str) -> str:
        return "<w:tr>" + "".join(f"<w:tc><w:p>{cell}</w:p></w:tc>" for cell in cells) + "</w:tr>"

    field = f"<w:sdt><w:sdtPr><w:text/></w:sdtPr><w:sdtContent>{run('Exampleton')}</w:sdtContent></w:sdt>"
    inserted = f'<w:ins w:id="1" w:author="Editor" w:date="2026-01-01T00:00:00Z">{run("not ")}</w:ins>'
    body = (
        f"<w:tbl><w:tblPr/><w:tblGrid><w:gridCol/><w:gridCol/></w:tblGrid>{row(run('Rent'), run('750 a month'))}"
        f"{row(run('Town'), field)}</w:tbl><w:p>{run('The deposit is ')}{inserted}{run('refundable.')}</w:p>"
    )
    parts = {
        "[Content_Types].xml": (
            f'<Types xmlns="{SCHEMAS}/package/2006/content-types">'
            '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Override PartName="/word/document.xml" ContentType="{WORD_TYPE}.main+xml"/></Types>'
        ),
        "_rels/.rels": (
            f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">'
            '<Relationship Id="r1" Target="word/document.xml"'
            f' Type="{SCHEMAS}/officeDocument/2006/relationships/officeDocument"/></Relationships>'
        ),
        "word/document.xml": (
            f'<w:document xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
        ),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as package:  # or its raw bytes would show the words
        for name, xml in parts.items():
            package.writestr(name, xml)
    return packed.getvalue()
