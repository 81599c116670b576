"""The server shows patients' images to its own page, and to nothing else."""

import csv
import io
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image

from aortaknn import load_model, read_radiograph
from aortaknn.io import load_film, read_sheet
from aortaknn.review.publishing import Publisher
from aortaknn.review.server import make_app

ADDRESSES = [
    "/?token={}",
    "/{}/films",
    "/{}/film?id=sim0001",
    "/{}/visits?id=sim0001",
    "/{}/pixels?id=sim0001",
    "/{}/pictures?id=sim0001&x=0&y=0",
    "/{}/static/app.js",
]


@pytest.fixture
def client(desk):
    return make_app(desk.folder, Publisher(desk.folder.results, 3), "secret").test_client()


def send(client, edit, token="secret", id="sim0001", **options):
    revision = client.get("/secret/film", query_string={"id": id}).json["revision"]
    return client.post(
        f"/{token}/film", query_string={"id": id}, json={"revision": revision, **edit}, **options
    )


def test_every_address_needs_the_token(client, desk):
    for address in ADDRESSES:
        assert client.get(address.format("secret")).status_code == 200
        for wrong in ("", "secre", "secrets", "SECRET", "é"):
            assert client.get(address.format(wrong)).status_code == 403, (address, wrong)
    for address in ("/", "/films", "/static/app.js", "/films?token=secret"):
        assert client.get(address).status_code == 403
    assert send(client, {"action": "accept"}, token="wrong").status_code == 403
    assert client.post("/wrong/undo").status_code == 403
    assert desk.row()["reviewed"] is None


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example", "Origin": "http://localhost.elsewhere.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
    ids=str,
)
def test_other_origins_and_hosts_are_refused_even_with_the_token(client, desk, headers):
    for address in ADDRESSES:
        assert client.get(address.format("secret"), headers=headers).status_code == 403
    assert send(client, {"action": "accept"}, headers=headers).status_code == 403
    assert desk.row()["reviewed"] is None


def test_a_forwarded_port_and_a_link_to_the_page_are_let_in(client):
    forwarded = {"Host": "127.0.0.1:9000", "Origin": "http://127.0.0.1:9000"}
    assert send(client, {"action": "accept"}, headers=forwarded).status_code == 200
    page = client.get(
        "/?token=secret", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    )
    assert page.status_code == 200 and "Set-Cookie" not in page.headers
    assert page.headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_no_path_leads_to_a_file(client, desk):
    outside = desk.home / "images/sim0001.dcm"
    for path in (
        "../server.py",
        "..%2Fserver.py",
        "%2e%2e/server.py",
        f"/{outside}",
        f"{'../' * 20}{outside}",
    ):
        assert client.get(f"/secret/static/{path}", follow_redirects=True).status_code == 404, path
    assert client.get("/secret/tables/scores.csv").status_code == 404
    for id in (str(outside), "../images/sim0001.dcm", "../predicted", "./sim0001", "", "\0", "x" * 999):
        for name in ("film", "pixels", "pictures"):
            assert client.get(f"/secret/{name}", query_string={"id": id}).status_code == 404, id
        assert client.post("/secret/film", query_string={"id": id}, json={}).status_code == 404


def test_a_request_that_is_no_edit_is_refused(client):
    for body, status in (("[]", 400), ("{", 400), ("{}", 409), (" " * 2_000_000, 413)):
        sent = client.post("/secret/film?id=sim0001", data=body, content_type="application/json")
        assert (sent.status_code, sent.mimetype) == (status, "text/plain")
    assert client.post("/secret/film?id=sim0001", data={"action": "accept"}).status_code == 415


def test_a_note_stays_text_in_a_spreadsheet(client, desk):
    assert send(client, {"action": "note", "text": '=HYPERLINK("x"),\n\ud800'}).status_code == 200
    with (desk.out / "tables/scores.csv").open(encoding="utf-8") as table:
        assert next(csv.DictReader(table))["review_note"] == '\'=HYPERLINK("x"), ?'


def test_the_page_gets_every_pixel_at_full_depth(client, desk):
    pixels = read_radiograph(desk.home / "images/sim0001.dcm").pixels
    sent = np.frombuffer(client.get("/secret/pixels?id=sim0001").data, "<u2").reshape(pixels.shape)
    assert np.array_equal(np.rint(sent / 65535 * np.ptp(pixels) + pixels.min()), pixels)


def test_a_deposit_is_explained_by_the_patches_that_voted_for_it(client, desk):
    model = load_model()
    film = load_film(read_sheet(desk.home / "films.csv")[0], model.read_options)
    explained = max(model.predict(film).explanations, key=lambda one: len(one.voters))
    y, x = explained.deposit.peak
    sent = client.get(f"/secret/pictures?id=sim0001&x={x}&y={y}").json
    pictures = [Image.open(io.BytesIO(b64decode(address.partition(",")[2]))) for _, address in sent]
    assert np.array_equal(pictures, [explained.patch, *(voter.patch for voter in explained.voters)])
    assert len(pictures) > 1


def test_doubtful_films_come_first_and_finished_ones_last(client):
    def listed():
        return [entry["id"] for entry in client.get("/secret/films").json]

    assert listed()[0] == "sim0004"
    send(client, {"action": "accept"}, id="sim0004")
    assert listed()[-1] == "sim0004"
