# The harness, the mock and the Kubernetes Job are this one image. Build the binary first:
#   CGO_ENABLED=0 GOOS=linux go build -trimpath -ldflags='-s -w' ./cmd/conform && docker build -t conform .
# The binary carries the public certificate authorities. To trust a private one, mount it and set SSL_CERT_FILE.
FROM scratch
COPY conform /conform
# With no shell in the image, this copy is also what makes a folder that reports can be written to.
COPY --chown=65532:65532 LICENSE /home/conform/
USER 65532:65532
WORKDIR /home/conform
ENTRYPOINT ["/conform"]
CMD ["--help"]
