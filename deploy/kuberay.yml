# A training run under KubeRay 1.6 or later, on a cluster that lasts as long as the run.
#
#   docker build --file deploy/Dockerfile --build-arg EXTRAS=cluster \
#     --build-arg 'ALSO=ray[default]' --tag maproom:cluster .
#   kubectl apply --filename deploy/kuberay.yml
#
# Push the image where your nodes can pull it. The model and checkpoint go to the volume.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: maproom-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: maproom-training
spec:
  entrypoint: >-
    maproom train skirmish --algo appo --minutes 30 --cluster 127.0.0.1:6379
    --learners 2 --predictors 3 --folder /runs/skirmish --out /runs/skirmish.onnx
  shutdownAfterJobFinishes: true
  submissionMode: HTTPMode  # a pod for submitting would need Ray's job client and the token
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    headGroupSpec:
      template:
        spec:
          securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: maproom-runs}
          containers:
            - name: head
              image: maproom:cluster
              env: &environment
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
                - {name: NUMBA_CACHE_DIR, value: /var/lib/maproom/kernels}
              resources:
                limits: {cpu: 6, memory: 8Gi}
              volumeMounts:
                - {name: runs, mountPath: /runs}
    workerGroupSpecs:
      - groupName: samplers
        replicas: 1
        template:
          spec:
            securityContext: {runAsNonRoot: true, runAsUser: 10001}
            containers:
              - name: worker
                image: maproom:cluster
                env: *environment
                resources:
                  limits: {cpu: 4, memory: 6Gi}
