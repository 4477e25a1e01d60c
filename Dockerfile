FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make install PREFIX=/out && mkdir /out/data

# The SQL parser is C, so the binary needs glibc.
FROM gcr.io/distroless/base-debian13:nonroot
COPY --from=build /out/bin/freshet /usr/local/bin/freshet
COPY --from=build --chown=nonroot:nonroot /out/data /data
# These addresses are not loopback, so the server starts only once it is given a user and TLS.
ENV FRESHET_DATA=/data FRESHET_LISTEN=0.0.0.0:8815 FRESHET_HTTP=0.0.0.0:8181 FRESHET_PG=0.0.0.0:5433 FRESHET_LOG_FORMAT=json
VOLUME /data
EXPOSE 8815 8181 5433
ENTRYPOINT ["/usr/local/bin/freshet"]
CMD ["serve"]
