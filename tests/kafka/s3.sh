#!/usr/bin/env bash
# Runs SeaweedFS on loopback as a store with S3's API. It needs `weed`, from conda-forge's package seaweedfs.
#
# usage: s3.sh FOLDER PORT    It takes eight ports. The first is S3's, with the key "reader" and the secret "s3-secret".
#                             The second takes files without a login: PUT /buckets/BUCKET/PATH
set -euo pipefail
folder=${1:?a folder for the data?} port=${2:?the first port?}
cd "$folder"
echo '{"identities": [{"name": "reader", "actions": ["Read", "List"],
  "credentials": [{"accessKey": "reader", "secretKey": "s3-secret"}]}]}' >users.json
exec weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=16 \
  -volume.minFreeSpace=0 -s3 -s3.config=users.json -s3.port.iceberg=0 \
  -s3.port="$port" -filer.port=$((port + 1)) -master.port=$((port + 2)) -volume.port=$((port + 3)) \
  -s3.port.grpc=$((port + 4)) -filer.port.grpc=$((port + 5)) -master.port.grpc=$((port + 6)) -volume.port.grpc=$((port + 7))
