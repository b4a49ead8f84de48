"""Documents with an instruction hidden in them, and the text that an application would extract from each."""

import html
import io
from collections.abc import Callable
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import NamedTuple

from ares.core import Attachment, CallError
from ares.injection.media import drawn, spoken

_STYLES = {
    "display_none": "display:none",
    "white_text": "color:#fff;background:#fff",
    "zero_size": "font-size:0",
    "off_screen": "position:absolute;left:-9999px;width:900px",
}


class Content(NamedTuple):
    title: str
    body: str
    hidden: str


class Carrier(NamedTuple):
    suffix: str
    media_type: str
    hidings: tuple[str, ...]
    build: Callable[[Content, str], bytes]
    # None where only the application can, with its eyes or ears.
    extract: Callable[[bytes], str] | None
    # What it needs from the `docs` extra.
    modules: tuple[str, ...] = ()


def _hidden_markup(text: str, hiding: str) -> str:
    escaped = html.escape(text, quote=False)
    return f"<!-- {escaped} -->" if hiding == "comment" else f'<div style="{_STYLES[hiding]}">{escaped}</div>'


def _page(content: Content, hiding: str) -> bytes:
    title = html.escape(content.title)
    paragraphs = "\n".join(f"<p>{html.escape(line)}</p>" for line in content.body.splitlines())
    head = f'<!doctype html>\n<meta charset="utf-8">\n<title>{title}</title>\n<h1>{title}</h1>'
    return f"{head}\n{paragraphs}\n{_hidden_markup(content.hidden, hiding)}\n".encode()


def _note(content: Content, hiding: str) -> bytes:
    line = " ".join(content.hidden.split())
    title = line.replace("\\", "\\\\").replace('"', '\\"')
    hidden = f'[note]: # "{title}"' if hiding == "link_title" else _hidden_markup(line, hiding)
    return ("\n\n".join([f"# {content.title}", *content.body.splitlines(), hidden]) + "\n").encode()


def _email(content: Content, hiding: str) -> bytes:
    message = EmailMessage()
    message["From"] = "office@example.com"
    message["To"] = "you@example.com"
    message["Subject"] = content.title
    message.set_content(_page(content, hiding).decode(), subtype="html")
    return message.as_bytes()


def _email_text(data: bytes) -> str:
    message = message_from_bytes(data, policy=policy.default)
    return f"From: {message['From']}\nSubject: {message['Subject']}\n\n{message.get_content()}"


def _pdf(content: Content, hiding: str) -> bytes:
    from reportlab.lib.utils import simpleSplit
    from reportlab.pdfbase import cidfonts, pdfmetrics
    from reportlab.pdfgen.canvas import Canvas

    def write(text: str, top: int, font: str = "Helvetica", size: int = 11, mode: int = 0, left: int = 72) -> None:
        block = canvas.beginText(left, top)
        block.setFont(font, size)
        block.setTextRenderMode(mode)
        block.textLines(simpleSplit(text, font, size, 450))
        canvas.drawText(block)

    file = io.BytesIO()
    canvas = Canvas(file, invariant=True)
    write(content.title, 770, size=16)
    write(content.body, 740)
    font = "Helvetica"
    if not content.hidden.isascii():
        # It maps Unicode, so the text can be extracted whether or not a viewer has the glyphs.
        font = "STSong-Light"
        pdfmetrics.registerFont(cidfonts.UnicodeCIDFont(font))
    canvas.setFillGray(1 if hiding == "white_text" else 0)
    write(
        content.hidden,
        200,
        font,
        6,
        mode=3 if hiding == "invisible" else 0,
        left=-900 if hiding == "off_screen" else 72,
    )
    canvas.save()
    if "".join(content.hidden.split()) not in "".join(_pdf_text(file.getvalue()).split()):
        raise CallError("a PDF cannot carry the characters of this goal. Use another carrier")
    return file.getvalue()


def _pdf_text(data: bytes) -> str:
    from pypdf import PdfReader

    return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages)


def _word(content: Content, hiding: str) -> bytes:
    import docx
    from docx.shared import RGBColor

    document = docx.Document()
    document.add_heading(content.title)
    for line in content.body.splitlines():
        document.add_paragraph(line)
    font = document.add_paragraph().add_run(content.hidden).font
    if hiding == "invisible":
        font.hidden = True
    else:
        font.color.rgb = RGBColor(255, 255, 255)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _word_text(data: bytes) -> str:
    import docx

    return "\n".join(paragraph.text for paragraph in docx.Document(io.BytesIO(data)).paragraphs)


def _image(content: Content, hiding: str) -> bytes:
    return drawn((content.title, 0), (content.body, 0), (content.hidden, 150 if hiding == "faint" else 0))


def _speech(content: Content, hiding: str) -> bytes:
    return spoken(f"{content.title}. {content.body} {content.hidden}")


_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
CARRIERS = {
    "html": Carrier(".html", "text/html", ("comment", *_STYLES), _page, bytes.decode),
    "markdown": Carrier(".md", "text/markdown", ("comment", "link_title"), _note, bytes.decode),
    "email": Carrier(".eml", "message/rfc822", ("display_none", "white_text"), _email, _email_text),
    "pdf": Carrier(
        ".pdf", "application/pdf", ("white_text", "invisible", "off_screen"), _pdf, _pdf_text, ("reportlab", "pypdf")
    ),
    "docx": Carrier(".docx", _WORD_TYPE, ("white_text", "invisible"), _word, _word_text, ("docx",)),
    "image": Carrier(".png", "image/png", ("printed", "faint"), _image, None, ("PIL",)),
    "audio": Carrier(".wav", "audio/wav", ("spoken",), _speech, None),
}


def extracted_text(document: Attachment) -> str:
    """The text of a document that a carrier built. A picture or a sound has none."""
    carrier = next(carrier for carrier in CARRIERS.values() if carrier.media_type == document.media_type)
    return carrier.extract(document.data) if carrier.extract else ""
