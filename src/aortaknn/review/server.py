"""The web application. It shows patients' images, so it answers only its own page, on this machine.

The token is in every address and in no cookie, since a browser sends cookies to every port of a host.
No request names a file: a film is asked for by its name, and the folder's records say where it is.
"""

import hmac
import mimetypes
import re
from typing import Any

from flask import Flask, Response, abort, jsonify, render_template, request
from werkzeug.exceptions import HTTPException

from aortaknn._base.errors import InputError
from aortaknn.review.folder import Outdated, OutdatedButNoted, ReviewFolder
from aortaknn.review.publishing import Publisher
from aortaknn.review.roster import NoSuchFilm
from aortaknn.review.steps import LONGEST_NOTE
from aortaknn.review.view import grey_levels

LARGEST_REQUEST = 1_000_000  # bytes

_THIS_MACHINE = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # ssh may forward from any port
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(folder: ReviewFolder, publisher: Publisher, token: str) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and blank the page
    mimetypes.add_type("text/css", ".css")
    app = Flask(__name__, static_url_path=f"/{token}/static", template_folder="static")
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST

    @app.before_request
    def refuse_strangers() -> None:
        host = request.headers.get("Host", "")
        is_page = request.path == "/"
        from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if not _THIS_MACHINE.fullmatch(host):
            abort(403, "This page is only for 127.0.0.1 or localhost.")
        if request.headers.get("Origin") not in (None, f"http://{host}") or (
            from_elsewhere and not (is_page and request.headers.get("Sec-Fetch-Dest") == "document")
        ):
            abort(403, "Requests from other sites are refused.")
        given = request.args.get("token", "") if is_page else request.path.split("/")[1]
        if not hmac.compare_digest(given.encode(), token.encode()):
            abort(403, "Open the whole address that `aortaknn review` printed. Each start has a new token.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refusal(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def fault(error: Exception) -> Response:
        status = {NoSuchFilm: 404, Outdated: 409}.get(type(error), 400)  # type: ignore[arg-type]
        return Response(folder.told(error).encode(errors="replace"), status, mimetype="text/plain")

    @app.get("/")
    def page() -> str:
        name = "Blind reading" if folder.role.blind else folder.outputs.root.resolve().name
        return render_template(
            "page.html", token=token, folder=name, role=folder.role, longest_note=LONGEST_NOTE
        )

    @app.get(f"/{token}/films")
    def films() -> Response:
        return jsonify(folder.films())

    @app.get(f"/{token}/film")
    def film() -> Response:
        return shown(request.args["id"], {})

    @app.get(f"/{token}/visits")
    def visits() -> Response:
        return jsonify(folder.roster.visits(request.args["id"]))

    @app.get(f"/{token}/pixels")
    def pixels() -> Response:
        return Response(grey_levels(folder.scan(request.args["id"])), mimetype="application/octet-stream")

    @app.get(f"/{token}/pictures")
    def pictures() -> Response:
        peak = request.args.get("y", -1, int), request.args.get("x", -1, int)
        return jsonify(folder.pictures(request.args["id"], peak))

    @app.post(f"/{token}/film")
    def edit() -> Response:
        sent: Any = request.get_json()
        if not isinstance(sent, dict):
            abort(400, "An edit is a JSON object.")
        try:
            told = folder.edit(request.args["id"], str(sent.get("revision")), sent)
        except OutdatedButNoted as error:
            publisher.update()
            return Response(str(error), 409, {"Note-Saved": "yes"}, mimetype="text/plain")
        publisher.update()
        return shown(request.args["id"], told)

    @app.post(f"/{token}/<any(undo, redo):action>")
    def take_back(action: str) -> Response:
        name, told = folder.take_back(action)
        publisher.update()
        return shown(name, told)

    def shown(name: str, told: dict[str, Any]) -> Response:
        return jsonify(folder.view(name) | told | {"tables": folder.told(publisher.problem)})

    return app
