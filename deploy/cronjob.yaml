# Checks the volume of one broker, kafka-0, every night. A job that fails has found damage, and its log says what.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kdump-verify-kafka-0
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          # The volume can be mounted on one node only, and only there can kdump see the broker's lock.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      statefulset.kubernetes.io/pod-name: kafka-0
          securityContext:
            runAsUser: 1000 # The broker's user.
          containers:
            - name: kdump
              image: kdump:local # Your own image, with the static binary on its PATH.
              command: [kdump, verify, /data, --spare-cache, --max-bytes-per-second, 100M]
              resources:
                limits:
                  memory: 256Mi
              volumeMounts:
                - name: data
                  mountPath: /data
                  readOnly: true
          volumes:
            - name: data
              persistentVolumeClaim:
                claimName: data-kafka-0
