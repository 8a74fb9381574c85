FROM rust:1-slim-bookworm AS rust

# Not the slim image, which lacks the C compiler that the Rust build needs.
FROM python:3.11-bookworm AS build
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
WORKDIR /source
COPY requirements requirements
RUN python -m venv /opt/loadkin && /opt/loadkin/bin/pip install --no-cache-dir -r requirements/runtime.txt
COPY . .
RUN /opt/loadkin/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/loadkin /opt/loadkin
RUN useradd --system --create-home loadkin && install -d -o loadkin /data
ENV PATH=/opt/loadkin/bin:$PATH
USER loadkin
WORKDIR /data
EXPOSE 6066
CMD ["loadkin", "--help"]
