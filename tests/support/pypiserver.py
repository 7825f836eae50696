"""The real `pypi-server`, on loopback."""

from contextlib import contextmanager

from tests.support.registry import serving


@contextmanager
def pypiserver(folder, program="pypi-server", fallback=None):
    """Serve the files in `folder`, as they are at each request. Gives the index's URL.

    `fallback` is the index to which an unknown project is redirected.
    """

    def command(port):
        # With neither option, an unknown project redirects to the public index.
        unknown = f"--fallback-url {fallback}" if fallback else "--disable-fallback"
        options = f"--interface 127.0.0.1 {unknown} --backend simple-dir -a . -P ."
        return [program, "run", "--port", str(port), *options.split(), str(folder)]

    with serving(command) as port:
        yield f"http://127.0.0.1:{port}/simple/"
