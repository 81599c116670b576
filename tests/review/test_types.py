import mimetypes

import pytest

from aortaknn.review.publishing import Publisher
from aortaknn.review.server import make_app


@pytest.mark.parametrize(("name", "kind"), [("app.js", "text/javascript"), ("review.css", "text/css")])
def test_the_pages_files_keep_their_types_whatever_the_system_says(desk, name, kind, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, name[name.index(".") :], "text/plain")
    client = make_app(desk.folder, Publisher(desk.folder.results, 3), "secret").test_client()
    assert client.get(f"/secret/static/{name}").mimetype == kind
