FROM rust:1.95-bookworm AS build
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /source
COPY . .
# The image gets the binary, the few libraries that it loads, and the authorities that TLS trusts by default.
RUN cargo install --locked --path . --root /image/usr --no-track \
  && ldd /image/usr/bin/laglens | grep -o '/[^ ]*' | xargs cp --parents --dereference --target-directory /image \
  && cp --parents /etc/ssl/certs/ca-certificates.crt /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 9308
ENTRYPOINT ["/usr/bin/laglens"]
CMD ["serve", "--listen", "0.0.0.0:9308"]
