"""Images for someone who tries the demo and has none of their own."""

import io
import secrets
import zipfile

from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest

from analysis.labels import Label
from analysis.results import Layout
from wbcportal.accounts.permissions import Act
from wbcportal.pages.access import permitted

COUNTS = {Label.SEGMENTED_NEUTROPHIL: 58, Label.LYMPHOCYTE: 34, Label.MONOCYTE: 8, Label.EOSINOPHIL: 8}


def drawn_smear(request: HttpRequest) -> FileResponse:
    """New fields each time, or a second patient would be warned of the first one's images."""
    permitted(request, Act.UPLOAD)
    if not settings.DEMO:
        raise Http404
    from analysis.synthetic import draw_smear  # slow to import

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for number, field in enumerate(draw_smear(COUNTS, layout=Layout.FIELDS, seed=secrets.randbits(32)), 1):
            archive.writestr(f"drawn-{number:02}.jpg", field.jpeg())
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename="drawn-smear.zip")
