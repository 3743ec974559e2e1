"""moto's S3 server, with conditional writes as atomic as S3's. moto checks and then writes, so two writers can win."""

from threading import Lock

from moto.s3.responses import S3Response
from moto.server import main

writing, put_object = Lock(), S3Response.put_object


def put_in_turn(response):
    with writing:
        return put_object(response)


if __name__ == "__main__":
    S3Response.put_object = put_in_turn
    main()
