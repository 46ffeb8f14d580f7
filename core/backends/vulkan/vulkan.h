// What the Vulkan back end's files have in common. The loader is opened at run time.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "core/backends/gpu.h"

// clang-format off
#define EACH_VULKAN_FUNCTION(X) \
    X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) X(vkGetPhysicalDeviceProperties) \
    X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetPhysicalDeviceMemoryProperties) \
    X(vkEnumerateDeviceExtensionProperties) X(vkGetPhysicalDeviceProperties2) \
    X(vkCreateDevice) X(vkDestroyDevice) X(vkGetDeviceQueue) X(vkQueueSubmit) \
    X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout) \
    X(vkCreatePipelineLayout) X(vkDestroyPipelineLayout) \
    X(vkCreateShaderModule) X(vkDestroyShaderModule) \
    X(vkCreateComputePipelines) X(vkDestroyPipeline) \
    X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkBindBufferMemory) \
    X(vkAllocateMemory) X(vkFreeMemory) X(vkMapMemory) \
    X(vkCreateDescriptorPool) X(vkDestroyDescriptorPool) \
    X(vkAllocateDescriptorSets) X(vkUpdateDescriptorSets) \
    X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkResetCommandPool) \
    X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) X(vkEndCommandBuffer) \
    X(vkCmdCopyBuffer) X(vkCmdPipelineBarrier) X(vkCmdBindPipeline) X(vkCmdBindDescriptorSets) \
    X(vkCmdPushConstants) X(vkCmdDispatch) \
    X(vkCreateFence) X(vkDestroyFence) X(vkResetFences) X(vkWaitForFences)
// clang-format on

#define VULKAN_MEMBER(name) PFN_##name name;
struct vulkan_library {
    VkInstance instance;
    EACH_VULKAN_FUNCTION(VULKAN_MEMBER)
};

// Source, importance, result and table.
#define VULKAN_BINDINGS 4
#define VULKAN_MOST_CHANNELS 8U

struct vulkan_gpu {
    struct gpu gpu;
    const struct vulkan_library *library;
    VkPhysicalDevice physical;
    bool keeps_special_values; // it can be asked to handle infinity and NaN as IEEE 754 does
    uint32_t family;
    VkDevice device;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout pipeline_layout;
    VkPipeline pipelines[TYPE_ID_END][DIRECTION_END];
    // Vulkan's own queues. They are few, so several of ours use each.
    struct vulkan_channel {
        VkQueue queue;
        pthread_mutex_t lock;
    } channels[VULKAN_MOST_CHANNELS];
    uint32_t channel_count;
    atomic_uint queues_opened;
};

bool vulkan_check(const char *function, VkResult result, struct error *error);
#define VULKAN_CALL(library, error, function, ...)                                                 \
    vulkan_check(#function, (library)->function(__VA_ARGS__), error)

// As in `struct gpu_driver`.
struct gpu_queue *vulkan_open_queue(struct gpu *base, struct error *error);
void vulkan_close_queue(struct gpu_queue *base);
bool vulkan_run(struct gpu_queue *base, const struct gpu_job *job, struct error *error);
bool vulkan_sweep(struct gpu_queue *base, const struct sweep_job *job, struct error *error);
