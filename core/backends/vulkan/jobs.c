// One thread's buffers and commands on a Vulkan device.
#include <stdlib.h>

#include "core/backends/vulkan/vulkan.h"

struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
};

struct vulkan_queue {
    struct gpu_queue queue;
    struct vulkan_gpu *gpu;
    struct vulkan_channel *channel;
    struct buffer on_host;
    struct buffer on_gpu;
    struct buffer workspace; // none until the first sweep
    VkDescriptorPool descriptor_pool;
    VkDescriptorSet descriptors;
    VkDescriptorSet sweep_descriptors;
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkFence done;
};

#define CALL(queue, error, function, ...)                                                          \
    VULKAN_CALL((queue)->gpu->library, error, function, (queue)->gpu->device, __VA_ARGS__)

// The first of the `allowed` memory types that has all the flags, or -1.
static int find_memory_type(const struct vulkan_gpu *gpu, uint32_t allowed,
                            VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties memory;
    gpu->library->vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
        if ((allowed >> i & 1) != 0 && (memory.memoryTypes[i].propertyFlags & flags) == flags) {
            return (int)i;
        }
    }
    return -1;
}

// Vulkan promises memory that is local to the device, and memory that is visible and coherent.
static bool create_buffer(struct vulkan_queue *queue, size_t size, VkMemoryPropertyFlags needed,
                          VkMemoryPropertyFlags wanted, struct buffer *buffer,
                          struct error *error) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    if (!CALL(queue, error, vkCreateBuffer, &info, NULL, &buffer->handle)) {
        return false;
    }
    VkMemoryRequirements needs;
    queue->gpu->library->vkGetBufferMemoryRequirements(queue->gpu->device, buffer->handle, &needs);
    int type = find_memory_type(queue->gpu, needs.memoryTypeBits, needed | wanted);
    if (type < 0) {
        type = find_memory_type(queue->gpu, needs.memoryTypeBits, needed);
    }
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .allocationSize = needs.size, .memoryTypeIndex = type};
    return CALL(queue, error, vkAllocateMemory, &allocation, NULL, &buffer->memory) &&
           CALL(queue, error, vkBindBufferMemory, buffer->handle, buffer->memory, 0);
}

static bool create_buffers(struct vulkan_queue *queue, struct error *error) {
    VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    return create_buffer(queue, GPU_BUFFER_BYTES, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                         &queue->on_gpu, error) &&
           create_buffer(queue, GPU_BUFFER_BYTES, mappable, VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
                         &queue->on_host, error) &&
           CALL(queue, error, vkMapMemory, queue->on_host.memory, 0, VK_WHOLE_SIZE, 0,
                (void **)&queue->queue.buffer);
}

static bool describe_ranges(struct vulkan_queue *queue,
                            const VkDescriptorBufferInfo ranges[VULKAN_BINDINGS],
                            VkDescriptorSet *descriptors, struct error *error) {
    VkDescriptorSetAllocateInfo set = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = queue->descriptor_pool,
        .descriptorSetCount = 1, .pSetLayouts = &queue->gpu->set_layout};
    if (!CALL(queue, error, vkAllocateDescriptorSets, &set, descriptors)) {
        return false;
    }
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = *descriptors,
                                  .descriptorCount = VULKAN_BINDINGS,
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = ranges};
    queue->gpu->library->vkUpdateDescriptorSets(queue->gpu->device, 1, &write, 0, NULL);
    return true;
}

// The pool has room for the workspace's set too.
static bool create_descriptors(struct vulkan_queue *queue, struct error *error) {
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2 * VULKAN_BINDINGS};
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 2,
                                       .poolSizeCount = 1, .pPoolSizes = &size};
    VkDescriptorBufferInfo ranges[VULKAN_BINDINGS] = {
        {queue->on_gpu.handle, GPU_SOURCE_AT, GPU_SOURCE_BYTES},
        {queue->on_gpu.handle, GPU_IMPORTANCE_AT, GPU_IMPORTANCE_BYTES},
        {queue->on_gpu.handle, GPU_RESULT_AT, GPU_RESULT_BYTES},
        {queue->on_gpu.handle, GPU_TABLE_AT, GPU_TABLE_BYTES},
    };
    return CALL(queue, error, vkCreateDescriptorPool, &pool, NULL, &queue->descriptor_pool) &&
           describe_ranges(queue, ranges, &queue->descriptors, error);
}

static bool create_commands(struct vulkan_queue *queue, struct error *error) {
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = queue->gpu->family};
    if (!CALL(queue, error, vkCreateCommandPool, &pool, NULL, &queue->command_pool)) {
        return false;
    }
    VkCommandBufferAllocateInfo commands = {
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = queue->command_pool,
        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY, .commandBufferCount = 1};
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    return CALL(queue, error, vkAllocateCommandBuffers, &commands, &queue->commands) &&
           CALL(queue, error, vkCreateFence, &fence, NULL, &queue->done);
}

void vulkan_close_queue(struct gpu_queue *base) {
    struct vulkan_queue *queue = (struct vulkan_queue *)base;
    const struct vulkan_library *library = queue->gpu->library;
    VkDevice device = queue->gpu->device;
    library->vkDestroyFence(device, queue->done, NULL);
    library->vkDestroyCommandPool(device, queue->command_pool, NULL);
    library->vkDestroyDescriptorPool(device, queue->descriptor_pool, NULL);
    library->vkDestroyBuffer(device, queue->on_host.handle, NULL);
    library->vkDestroyBuffer(device, queue->on_gpu.handle, NULL);
    library->vkDestroyBuffer(device, queue->workspace.handle, NULL);
    library->vkFreeMemory(device, queue->workspace.memory, NULL);
    library->vkFreeMemory(device, queue->on_host.memory, NULL);
    library->vkFreeMemory(device, queue->on_gpu.memory, NULL);
    free(queue);
}

struct gpu_queue *vulkan_open_queue(struct gpu *base, struct error *error) {
    struct vulkan_gpu *gpu = (struct vulkan_gpu *)base;
    struct vulkan_queue *queue = gpu_new_queue(base, sizeof *queue, error);
    if (queue == NULL) {
        return NULL;
    }
    queue->gpu = gpu;
    queue->channel = &gpu->channels[gpu->queues_opened++ % gpu->channel_count];
    if (!create_buffers(queue, error) || !create_descriptors(queue, error) ||
        !create_commands(queue, error)) {
        vulkan_close_queue(&queue->queue);
        return NULL;
    }
    return &queue->queue;
}

static void record_barrier(const struct vulkan_queue *queue, VkPipelineStageFlags writer,
                           VkAccessFlags write, VkPipelineStageFlags reader, VkAccessFlags read) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, write, read};
    queue->gpu->library->vkCmdPipelineBarrier(queue->commands, writer, reader, 0, 1, &barrier, 0,
                                              NULL, 0, NULL);
}

static void record_job(const struct vulkan_queue *queue, const struct gpu_job *job) {
    const struct vulkan_library *library = queue->gpu->library;
    VkCommandBuffer commands = queue->commands;
    VkPipelineLayout layout = queue->gpu->pipeline_layout;

    VkBufferCopy inputs[] = {{GPU_SOURCE_AT, GPU_SOURCE_AT, job->source_bytes},
                             {GPU_IMPORTANCE_AT, GPU_IMPORTANCE_AT, job->importance_bytes},
                             {GPU_TABLE_AT, GPU_TABLE_AT, job->table_bytes}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        if (inputs[i].size > 0) {
            library->vkCmdCopyBuffer(commands, queue->on_host.handle, queue->on_gpu.handle, 1,
                                     &inputs[i]);
        }
    }
    record_barrier(queue, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                   VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT);

    library->vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                               *(VkPipeline *)job->kernel);
    library->vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                                     &queue->descriptors, 0, NULL);
    library->vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                sizeof job->launch, &job->launch);
    library->vkCmdDispatch(commands, gpu_job_groups(job), 1, 1);
    record_barrier(queue, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                   VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT);

    VkBufferCopy result = {GPU_RESULT_AT, GPU_RESULT_AT, job->result_bytes};
    library->vkCmdCopyBuffer(commands, queue->on_gpu.handle, queue->on_host.handle, 1, &result);
    record_barrier(queue, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                   VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

static bool submit(struct vulkan_queue *queue, struct error *error) {
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                         .pCommandBuffers = &queue->commands};
    pthread_mutex_lock(&queue->channel->lock);
    bool ok = VULKAN_CALL(queue->gpu->library, error, vkQueueSubmit, queue->channel->queue, 1,
                          &info, queue->done);
    pthread_mutex_unlock(&queue->channel->lock);
    return ok;
}

static bool begin_commands(struct vulkan_queue *queue, struct error *error) {
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return CALL(queue, error, vkResetCommandPool, queue->command_pool, 0) &&
           VULKAN_CALL(queue->gpu->library, error, vkBeginCommandBuffer, queue->commands, &begin);
}

static bool run_commands(struct vulkan_queue *queue, struct error *error) {
    return VULKAN_CALL(queue->gpu->library, error, vkEndCommandBuffer, queue->commands) &&
           submit(queue, error) &&
           CALL(queue, error, vkWaitForFences, 1, &queue->done, VK_TRUE, UINT64_MAX) &&
           CALL(queue, error, vkResetFences, 1, &queue->done);
}

bool vulkan_run(struct gpu_queue *base, const struct gpu_job *job, struct error *error) {
    struct vulkan_queue *queue = (struct vulkan_queue *)base;
    if (!begin_commands(queue, error)) {
        return false;
    }
    record_job(queue, job);
    return run_commands(queue, error);
}

static bool create_workspace(struct vulkan_queue *queue, struct error *error) {
    size_t size = SWEEP_WORDS * sizeof(float);
    if (!create_buffer(queue, size, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &queue->workspace,
                       error)) {
        return false;
    }
    VkDescriptorBufferInfo ranges[VULKAN_BINDINGS];
    for (int binding = 0; binding < VULKAN_BINDINGS; binding++) {
        ranges[binding] = (VkDescriptorBufferInfo){queue->workspace.handle, 0, size};
    }
    return describe_ranges(queue, ranges, &queue->sweep_descriptors, error);
}

// Each step of a sweep reads what the one before wrote.
static void record_step_end(const struct vulkan_queue *queue) {
    VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkAccessFlags writes = VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    VkAccessFlags reads =
        VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_HOST_READ_BIT;
    record_barrier(queue, stages, writes, stages | VK_PIPELINE_STAGE_HOST_BIT, writes | reads);
}

static void record_sweep(const struct vulkan_queue *queue, const struct sweep_job *job) {
    const struct vulkan_library *library = queue->gpu->library;
    VkCommandBuffer commands = queue->commands;
    VkPipelineLayout layout = queue->gpu->pipeline_layout;
    if (job->sent_bytes > 0) {
        VkBufferCopy sent = {0, job->at, job->sent_bytes};
        library->vkCmdCopyBuffer(commands, queue->on_host.handle, queue->workspace.handle, 1,
                                 &sent);
        record_step_end(queue);
    }
    if (job->kernel != NULL) {
        library->vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                   *(VkPipeline *)job->kernel);
        library->vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                                         &queue->sweep_descriptors, 0, NULL);
        library->vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                    sizeof job->launch, &job->launch);
        library->vkCmdDispatch(commands, job->groups, 1, 1);
        record_step_end(queue);
    }
    if (job->fetched_bytes > 0) {
        VkBufferCopy fetched = {job->at, 0, job->fetched_bytes};
        library->vkCmdCopyBuffer(commands, queue->workspace.handle, queue->on_host.handle, 1,
                                 &fetched);
        record_step_end(queue);
    }
}

bool vulkan_sweep(struct gpu_queue *base, const struct sweep_job *job, struct error *error) {
    struct vulkan_queue *queue = (struct vulkan_queue *)base;
    if ((queue->sweep_descriptors == VK_NULL_HANDLE && !create_workspace(queue, error)) ||
        !begin_commands(queue, error)) {
        return false;
    }
    record_sweep(queue, job);
    return run_commands(queue, error);
}
