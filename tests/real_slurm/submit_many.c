/* submit_many N: queue N separate jobs of unequal limits, far faster than N runs of sbatch. */
#include <slurm/slurm.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char *environment[] = {"PATH=/bin"};
    slurm_init(NULL);
    for (int left = argc > 1 ? atoi(argv[1]) : 0; left > 0; left--) {
        job_desc_msg_t job;
        submit_response_msg_t *answer;
        slurm_init_job_desc_msg(&job);
        job.name = "many";
        job.script = "#!/bin/sh\n";
        job.work_dir = "/";
        job.environment = environment;
        job.env_size = 1;
        job.user_id = getuid();
        job.group_id = getgid();
        job.time_limit = left;
        if (slurm_submit_batch_job(&job, &answer)) {
            slurm_perror("submit_many");
            return 1;
        }
        slurm_free_submit_response_response_msg(answer);
    }
    return 0;
}
