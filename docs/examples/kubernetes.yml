# Writes a model in eight parts (docs/clusters.md). The image is any that has Ingot installed.
# An indexed Job counts from 0, and parts from 1.
apiVersion: batch/v1
kind: Job
metadata:
  name: quantize
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: part
          image: your-image-with-ingot
          command: [sh, -c]
          args:
            - >-
              exec ingot-convert hf://org/model@COMMIT --outtype q4_k_m --validate
              --imatrix /out/model.imatrix.gguf --outfile /out/model.gguf
              --part "`expr $JOB_COMPLETION_INDEX + 1`/8"
          volumeMounts:
            - {name: out, mountPath: /out}
      volumes:
        - name: out
          persistentVolumeClaim: {claimName: models}
