"""/v1/models/{name}/quality"""

from fastapi import APIRouter

router = APIRouter(tags=["quality"])
