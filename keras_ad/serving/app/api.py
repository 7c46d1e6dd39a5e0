"""The routes. Their docstrings are the API's documentation."""

from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from keras_ad.serving.app.folder import PICTURE_NAME
from keras_ad.serving.app.form import (
    Need,
    Question,
    questions,
    required_grid,
    scan_need,
    takes_pictures,
)
from keras_ad.serving.app.guard import Guard
from keras_ad.serving.app.intake import Intake
from keras_ad.serving.app.limits import Limits
from keras_ad.serving.app.records import UNDECIDED, Case, Decision, Record, Review, Summary, now
from keras_ad.serving.app.reviews import reviews_csv
from keras_ad.serving.app.store import Store
from keras_ad.serving.model import StoredModel

STATIC = Path(__file__).with_name("static")
API_VERSION = "1"
ABOUT = (
    "Upload a case, poll it until its stage is done or failed, and review it. If the server has a "
    "token, send it as `Authorization: Bearer TOKEN`. For research only: this is no diagnosis."
)
UPLOAD_FIELDS = {
    "type": "object",
    "properties": {
        "files": {
            "type": "array",
            "items": {"type": "string", "format": "binary"},
            "description": "One scan: its file, an Analyze pair, DICOM files, or an archive.",
        },
        "subject": {"type": "string", "description": "By default the first file's name."},
    },
    "additionalProperties": {"type": "string", "description": "The model's `questions`."},
}


class Problem(Record):
    detail: str
    """What is wrong, and what to do."""


class Model(Record):
    name: str
    network: str
    fingerprint: str
    """Of its weights."""
    classes: list[str]
    folds: list[int]
    warnings: list[str]
    scan: Need
    takes_pictures: bool
    """2D pictures, in place of volumes."""
    grid: str | None
    """If it takes only volumes that are aligned already, their grid."""
    questions: list[Question]
    """The values that it takes. Any may be left out."""
    volumes_source: str | None
    """What measured the training people's volumes."""
    threshold: float
    decisions: list[str]
    """What a reviewer can decide."""
    limits: Limits


def create_app(
    model: StoredModel, store: Store, limits: Limits, threshold: float, token: str | None
) -> Guard:
    about, intake = _about(model, store, limits, threshold), Intake(model, store, limits)
    app = FastAPI(
        title="keras-ad",
        version=API_VERSION,
        description=ABOUT,
        # Both would load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": Problem, "description": "Refused; 404 for an unknown case."}},
        exception_handlers={RequestValidationError: _as_problem},
    )
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_route("/", lambda _: FileResponse(STATIC / "index.html"))
    app.add_route("/docs", lambda _: FileResponse(STATIC / "docs.html"))

    def found(case_id: str) -> Case:
        if case := store.get(case_id):
            return case
        raise HTTPException(404, "There is no such case. It may have been deleted.")

    @app.get("/api/model")
    def describe_the_model() -> Model:
        """What it takes and gives, and the server's limits."""
        return about

    @app.post(
        "/api/cases",
        status_code=202,
        response_description="Accepted and on disk: a restart will take it up again.",
        responses=_problems(
            {
                413: "Over a limit.",
                422: "A file is damaged or no scan, or a value is impossible.",
                503: "The queue is full. Retry-After gives the seconds to wait.",
            }
        ),
        openapi_extra={
            "requestBody": {"content": {"multipart/form-data": {"schema": UPLOAD_FIELDS}}}
        },
    )
    async def add_a_case(request: Request) -> Case:
        """Upload a scan with the values that are known."""
        return found(await intake.accept(request))

    @app.get("/api/cases", response_model=list[Summary])
    def list_the_cases(limit: Annotated[int, Query(ge=1, le=10**6)] = 100) -> list[Case]:
        """The newest first, and at most `limit`."""
        return store.newest(limit)

    @app.get("/api/cases/{case_id}")
    def get_a_case(case: Annotated[Case, Depends(found)]) -> Case:
        """All that is known so far. The answer comes before the heat map."""
        return case

    @app.get("/api/cases/{case_id}/pictures/{name}", response_class=FileResponse)
    def get_a_picture(
        case: Annotated[Case, Depends(found)],
        name: Annotated[str, fastapi.Path(pattern=PICTURE_NAME)],
    ) -> FileResponse:
        """`qc.jpg`, or `scan-N.png` and the `heat-N.png` that goes over it, counting from 0."""
        file = store.folder(case.id).pictures / name
        if not file.is_file():
            raise HTTPException(404, "The case has no such picture.")
        return FileResponse(file)

    @app.delete("/api/cases/{case_id}", status_code=204)
    def delete_a_case(case: Annotated[Case, Depends(found)]) -> None:
        """With its files and its review, at any stage."""
        store.delete(case.id)

    @app.get("/api/review-queue", response_model=list[Summary])
    def list_the_review_queue() -> list[Case]:
        """The flagged cases without a review, the oldest first."""
        return store.awaiting_review()

    @app.put("/api/cases/{case_id}/review", responses=_problems({409: "It has no answer."}))
    def review_a_case(case: Annotated[Case, Depends(found)], decision: Decision) -> Case:
        """Any case with an answer, flagged or not. This replaces an earlier review."""
        if not case.answer:
            raise HTTPException(409, "The case has no answer to review.")
        if decision.decision not in about.decisions:
            raise HTTPException(422, f"The decision is one of {', '.join(about.decisions)}.")
        store.update(case.id, review=Review(**decision.model_dump(), reviewed=now()))
        return found(case.id)

    @app.get("/api/reviews.csv", response_class=Response)
    def export_the_reviews() -> Response:
        """A row for each case that is flagged or reviewed."""
        return Response(
            reviews_csv(store, model.description.classes),
            media_type="text/csv",
            headers={"Content-Disposition": 'attachment; filename="reviews.csv"'},
        )

    return Guard(app, token)


def _about(model: StoredModel, store: Store, limits: Limits, threshold: float) -> Model:
    description = model.description
    return Model(
        name=model.path.resolve().name,
        network=description.kind.title,
        fingerprint=store.model,
        classes=list(description.classes),
        folds=list(description.folds),
        warnings=model.warnings,
        scan=scan_need(description),
        takes_pictures=takes_pictures(description),
        grid=required_grid(description),
        questions=questions(description),
        volumes_source=description.volumes_source,
        threshold=threshold,
        decisions=[*description.classes, UNDECIDED],
        limits=limits,
    )


def _problems(meanings: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": text} for status, text in meanings.items()}


async def _as_problem(_: Request, error: RequestValidationError) -> JSONResponse:
    """Every refusal is a sentence."""
    sentences = (f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
    return JSONResponse({"detail": " ".join(sentences)}, 422)
