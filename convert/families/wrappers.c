// Classes that put a tower in front of a language model and leave its text alone. Each converts as
// the model in its nested config. A class that is not here is refused, whatever it nests.
#include "convert/families/parts/parts.h"

// Beside the usual names of towers, which parts/text.c has.
static const struct drop drops[] = {
    {"image_tower.*", .is_tower = true},
    {"video_tower.*", .is_tower = true},
    {"aligner.*", .is_tower = true},
    {"vqmodel.*", .is_tower = true},
    {"generation_*", .is_tower = true},
    {"visual_*", .is_tower = true},
    {"*_tokenizer_encoder.*", .is_tower = true},
    {"encoder.*", .is_tower = true},
    {"mtp.*"},
    {0},
};

static const struct rename renames[] = {
    {"^blocks.", "layers."},
    {0},
};

const struct family wrapper_family = {
    .title = "Wrappers",
    .architecture = WRAPPER_ARCHITECTURE,
    .classes = "AudioFlamingo3ForConditionalGeneration AyaVisionForConditionalGeneration "
               "Cohere2VisionForConditionalGeneration DeepseekVLForConditionalGeneration "
               "Exaone4_5_ForConditionalGeneration Glm46VForConditionalGeneration "
               "GlmAsrForConditionalGeneration GotOcr2ForConditionalGeneration "
               "GraniteSpeechForConditionalGeneration GraniteSpeechPlusForConditionalGeneration "
               "Idefics2ForConditionalGeneration Idefics3ForConditionalGeneration "
               "InternVLChatModel InternVLForConditionalGeneration JanusForConditionalGeneration "
               "KimiK25ForConditionalGeneration KimiVLForConditionalGeneration "
               "Kimi_K25ForConditionalGeneration Lfm2VlForConditionalGeneration "
               "LightOnOcrForConditionalGeneration LlavaForConditionalGeneration "
               "LlavaNextForConditionalGeneration LlavaNextVideoForConditionalGeneration "
               "LlavaOnevisionForConditionalGeneration NemotronH_Nano_VL_V2 "
               "Ovis2ForConditionalGeneration Qwen2AudioForConditionalGeneration "
               "SmolVLMForConditionalGeneration VibeVoiceAsrForConditionalGeneration "
               "VideoLlama3ForConditionalGeneration VideoLlavaForConditionalGeneration "
               "VipLlavaForConditionalGeneration VoxtralForConditionalGeneration",
    .model_types = "llava",
    .drops = drops,
    .renames = renames,
};
