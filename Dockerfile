# The image of the Argo CD sidecar, which also runs chartshim by itself. It
# writes only to /tmp, so its root can be read-only.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
# The image's Go may be an older patch than go.mod asks for.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X github.com/chartshim/chartshim/internal/cli.version=$VERSION" -o /image/usr/local/bin/chartshim . \
 && install -D -m 0644 deploy/argocd/plugin.yaml /image/home/argocd/cmp-server/config/plugin.yaml \
 && install -D -m 0644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/local/bin
USER 999:999
ENTRYPOINT ["chartshim"]
