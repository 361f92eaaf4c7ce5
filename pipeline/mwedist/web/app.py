"""The Flask application: its routes, its same-origin check and its error pages."""

import io

from flask import (
    Blueprint,
    Flask,
    Response,
    abort,
    g,
    redirect,
    render_template,
    request,
    send_file,
)
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from hitcount.errors import InputError
from mwedist.api.examples import read_document_excerpt
from mwedist.api.output import make_example_loader
from mwedist.io.display import order_display_columns
from mwedist.io.writers import TABLE_SUFFIXES, write_table
from mwedist.shell import format_for_shell
from mwedist.web import views
from mwedist.web.filters import build_url, configure_environment
from mwedist.web.state import JobPendingError, ServerState
from mwedist.web.views import VIEWS, ViewRequest, filter_and_sort_table

_MAX_UPLOAD_BYTES = 100_000_000
_MAX_CONDITIONS = 100
_MAX_SCORE_COLUMNS = 8
_EXPRESSION_COLUMNS = ["kind", "score", "frequency", "df_phrase", "med_smoothed", "idiomaticity"]
_UPLOAD_OPTIONS = ("column", "sheet", "encoding", "patterns", "contexts")
_LABELS_BY_VERDICT = {"keep": True, "reject": False, "undo": None}
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_routes = Blueprint("routes", __name__)


def create_app(state: ServerState) -> Flask:
    """Return the application that serves the index in `state`."""
    app = Flask(__package__)
    app.config.update(MAX_CONTENT_LENGTH=_MAX_UPLOAD_BYTES, MAX_FORM_MEMORY_SIZE=_MAX_UPLOAD_BYTES)
    app.register_blueprint(_routes)
    configure_environment(app.jinja_env)

    @app.before_request
    def validate_request() -> Response | None:
        if not _is_local_same_origin_request():
            return Response("Only this machine's own page may ask.\n", 403, mimetype="text/plain")
        if len(request.args.getlist("where") + request.args.getlist("given")) > _MAX_CONDITIONS:
            # In plain text, since a page's size is quadratic in the number of conditions.
            message = f"The page takes up to {_MAX_CONDITIONS} conditions. Use the command line.\n"
            return Response(message, 400, mimetype="text/plain")
        g.view_request = ViewRequest(state, request.args)
        return None

    @app.context_processor
    def get_template_context() -> dict[str, object]:
        return {"view_request": g.view_request, "is_fragment": _is_fragment_request()}

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(_SECURITY_HEADERS)
        return response

    app.register_error_handler(JobPendingError, _render_progress)
    for error_type in (InputError, OSError, MemoryError, HTTPException):
        app.register_error_handler(error_type, _render_error)
    return app


def _is_local_same_origin_request() -> bool:
    """Check Host against DNS rebinding, and the headers in which a browser names the origin."""
    host = request.headers.get("Host", "").lower()
    origin_urls = filter(None, map(request.headers.get, ("Origin", "Referer")))
    return (
        host.partition(":")[0] in ("127.0.0.1", "localhost")
        and request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        and all(f"{url}/".startswith(f"http://{host}/") for url in origin_urls)
    )


def _is_fragment_request() -> bool:
    """Return whether the page's script made the request, and so needs no full page."""
    return "part" in request.args


def _get_view_request() -> ViewRequest:
    view_request: ViewRequest = g.view_request
    return view_request


def _render_progress(error: JobPendingError) -> tuple[str, int, dict[str, str]]:
    return render_template("progress.html", job=error.job), 202, {"Refresh": "1"}


def _render_error(error: Exception) -> tuple[str, int]:
    message, status = _describe_error(error)
    return render_template("error.html", message=message), status


def _describe_error(error: Exception) -> tuple[str, int]:
    """Return the message and the HTTP status for `error`."""
    if isinstance(error, InputError):
        return format_for_shell(error.message), 400
    if isinstance(error, HTTPException):
        if error.code == 413:
            return "the list is over 100 MB. Use mwedist score.", 413
        return error.name, error.code or 500
    if isinstance(error, OSError):
        return f"{error.filename or 'a file'}: {error.strerror}.", 500
    return "there is too little memory for this.", 500


@_routes.get("/")
def _show_search_results() -> str:
    view_request = _get_view_request()
    if not view_request.query:
        return render_template("info.html", result=views.compute_info(view_request))
    return render_template(
        "search.html",
        counts_result=views.compute_counts(view_request),
        lines_result=views.compute_lines(view_request, for_display=True),
        is_single_word=len(view_request.query_words) == 1 and not view_request.is_pattern,
    )


@_routes.get("/<any(info, counts, scores, chart, variants, collocates):view>")
def _show_view(view: str) -> str:
    return render_template(f"{view}.html", result=VIEWS[view](_get_view_request()))


@_routes.get("/lines")
def _show_lines() -> str:
    result = views.compute_lines(_get_view_request(), for_display=True)
    return render_template("lines.html", result=result)


@_routes.get("/document")
def _show_document() -> str:
    view_request = _get_view_request()
    document_id = view_request.get_integer("number", 0)
    position = view_request.get_integer("position", 0)
    excerpt = read_document_excerpt(
        document_id, position, view_request.index, view_request.query, view_request.is_pattern
    )
    match_positions = (start for _, start in excerpt.segments if start is not None)
    nearest_position = min(match_positions, key=lambda start: abs(start - position), default=None)
    return render_template(
        "document.html",
        document_name=excerpt.name,
        fields=excerpt.fields,
        segments=excerpt.segments,
        previous_position=excerpt.previous_position,
        next_position=excerpt.next_position,
        nearest_match_position=nearest_position,
    )


@_routes.get("/expressions")
def _show_expressions() -> str:
    view_request = _get_view_request()
    result = views.compute_expressions(view_request)
    unfiltered_table = view_request.state.poll_expressions(view_request.index).table
    return render_template(
        "expressions.html",
        result=result,
        table=filter_and_sort_table(result.table, view_request),
        columns=[name for name in _EXPRESSION_COLUMNS if name in unfiltered_table],
        kinds=sorted(unfiltered_table["kind"].unique()),
        decisions=view_request.state.decisions.read(),
    )


@_routes.get("/scored")
def _show_upload() -> str:
    view_request = _get_view_request()
    if "list" not in view_request.parameters:
        return render_template("upload.html")
    result = views.compute_upload_scores(view_request)
    phrase_column = views.get_phrase_column(result.table, view_request).name
    columns = [name for name in order_display_columns(result.table) if name != phrase_column]
    return render_template(
        "scored.html",
        result=result,
        table=filter_and_sort_table(result.table, view_request),
        phrase_column=phrase_column,
        columns=columns[:_MAX_SCORE_COLUMNS],
        decisions=view_request.state.decisions.read(),
    )


@_routes.post("/scored")
def _receive_upload() -> ResponseReturnValue:
    file, pasted_text = request.files.get("file"), request.form.get("pasted", "")
    if not (file or pasted_text.strip()):
        raise InputError("paste some phrases, or choose a file.")
    content, file_name = (file.read(), file.filename or "") if file else (pasted_text.encode(), "")
    upload_name = _get_view_request().state.save_upload(content, file_name)
    options = {name: request.form.get(name) for name in _UPLOAD_OPTIONS}
    return redirect(build_url("scored", list=upload_name, **options), 303)


@_routes.post("/decisions")
def _record_decision() -> ResponseReturnValue:
    phrase, verdict = request.form["phrase"], request.form["verdict"]
    if verdict not in _LABELS_BY_VERDICT or not phrase.strip():
        abort(400)
    form = request.form.get("form") or phrase
    _get_view_request().state.decisions.record(phrase, _LABELS_BY_VERDICT[verdict], form)
    if _is_fragment_request():
        return "", 204
    # validate_request has checked that the referrer has this origin.
    return redirect(request.referrer or "/expressions", 303)


@_routes.get("/download/<view>.<extension>")
def _download_table(view: str, extension: str) -> ResponseReturnValue:
    suffix = f".{extension}"
    if view not in VIEWS or suffix not in TABLE_SUFFIXES:
        abort(404)
    view_request = _get_view_request()
    table = VIEWS[view](view_request).table
    if view in ("expressions", "scored"):
        table = filter_and_sort_table(table, view_request)
    load_examples = make_example_loader(table, view_request.index) if "df_words" in table else None
    buffer = io.BytesIO()
    write_table(table, buffer, suffix, load_examples)
    buffer.seek(0)
    return send_file(buffer, as_attachment=True, download_name=view + suffix)
